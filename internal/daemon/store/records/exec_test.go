package records

import (
	"fmt"
	"os"
	"testing"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

func TestWhatAPowerCutLeavesOfARecordBlocksNoLaunch(t *testing.T) {
	const missing, refused = "no such file", -1
	full := func(pid int, boot string) string {
		return fmt.Sprintf(`{"schema":%q,"pid":%d,"bootId":%q}`, execSchema, pid, boot)
	}
	for name, c := range map[string]struct {
		short, full string
		pid         int
	}{
		"both empty":                 {"", "", 0},
		"both zeroed":                {"\x00\x00\x00", "\x00\x00\x00\x00", 0},
		"an empty PID alone":         {"", missing, 0},
		"a zeroed PID":               {"\x00\x00\x00", full(70, "last"), 70},
		"files of two launches":      {"60\n", full(70, "last"), 60},
		"two launches in this boot":  {"60\n", full(70, "this"), refused},
		"two launches in some boot":  {"60\n", full(70, ""), refused},
		"a word in place of the PID": {"sixty\n", full(70, "last"), refused},
	} {
		s := Open(fsys.OS{}, scope.Scope{}).WithExecDir(t.TempDir()).During("this")
		for path, text := range map[string]string{s.PIDPath("web"): c.short, s.fullPath("web"): c.full} {
			if text != missing && os.WriteFile(path, []byte(text), 0o600) != nil {
				t.Fatalf("cannot write %s", path)
			}
		}
		r, found, err := s.Exec("web")
		if (err != nil) != (c.pid == refused) || err == nil && (r.PID != c.pid || found != (c.pid != 0)) {
			t.Errorf("%s: PID %d, found %v, error %v", name, r.PID, found, err)
		}
	}
}
