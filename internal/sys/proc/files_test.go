package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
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

func TestAProcessIsInTheScopeThatItsCgroupNames(t *testing.T) {
	const manager = "/user.slice/user-1000.slice/user@1000.service"
	for cgroups, want := range map[string]Unit{
		"0::" + manager + "/app.slice/st2-a-7-1.scope\n":            "st2-a-7-1.scope",
		"0::" + manager + "/app.slice/st2-a-7-1.scope/sub\n":        "st2-a-7-1.scope",
		"2:cpu:/\n1:name=systemd:" + manager + "/st2-a-7-1.scope\n": "st2-a-7-1.scope",
		"0::" + manager + "/app.slice/st2.service\n":                "",
	} {
		if got := unitIn(cgroups); got != want {
			t.Errorf("%q is in %q, not %q", cgroups, want, got)
		}
	}
}
