package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

const envFile = "\uFEFF# note\r\nexport A = one two # note\r\n\tB='$x\\n#'\r\nC=\"line one\r\nsecret\\t\\\"\" # note\r\nD=\r\nE=a#b=c"

func TestEnvFile(t *testing.T) {
	file, _, err := parseEnv(envFile, os.LookupEnv)
	got := file.entries
	if want := []string{"A=one two", `B=$x\n#`, "C=line one\nsecret\t\"", "D=", "E=a#b=c"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"hunter2", "hunter2\nB=1", "1A=hunter2", "A='hunter2", `A="x"hunter2`} {
		if _, line, err := parseEnv("OK=1\n\n"+bad, os.LookupEnv); line != 3 || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: line %d: %v", bad, line, err)
		}
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add(envFile)
	f.Fuzz(func(t *testing.T, text string) {
		file, _, _ := parseEnv(text, os.LookupEnv)
		for _, entry := range file.entries {
			if name, _, found := strings.Cut(entry, "="); !found || !isName(name) || strings.Contains(entry, "\x00") {
				t.Errorf("bad entry %q", entry)
			}
		}
	})
}

func TestCapLogUnderItsWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log := must(OpenLog(path))
	defer log.Close()
	must(log.WriteString(strings.Repeat("x", maxLogBytes) + "\nbefore\n"))
	if err := CapLog(path); err != nil {
		t.Fatal(err)
	}
	must(log.WriteString("after\n"))
	if used := must(log.Stat()).Sys().(*syscall.Stat_t).Blocks * 512; used > keptLogBytes+2*cutUnit || LogTail(path) != "before\nafter" {
		t.Errorf("%d bytes used, tail %q", used, LogTail(path))
	}
}

func TestScopeMembers(t *testing.T) {
	scope := fmt.Sprintf("user.slice/user-%[1]d.slice/user@%[1]d.service/app.slice/a.scope/", os.Getuid())
	cgroups := fstest.MapFS{scope + "cgroup.procs": {Data: []byte("7\n0\n")}, scope + "sub/cgroup.procs": {Data: []byte("8\n")}}
	if got := must(Unit("a.scope").members(cgroups)); !slices.Equal(got, []int{7, 8}) || len(must(Unit("b.scope").members(cgroups))) > 0 {
		t.Error(got)
	}
}
