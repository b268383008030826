package codex

import (
	"strings"
	"testing"
)

func TestCommandLineIsSharedOut(t *testing.T) {
	for _, c := range []struct{ argv, program, fresh, resumed, server string }{
		{"codex -m big -c a=1 --enable=x", "codex", "-m big -c a=1 --enable=x", "-m big -c a=1 --enable=x", "-c a=1 --enable=x"},
		{"env A=1 /opt/codex --search", "env A=1 /opt/codex", "--search", "--search", ""},
		{"codex -a never -sread-only --yolo", "codex", "-a never -sread-only --yolo", "", `-c sandbox_mode="read-only"`},
		{"codex --config approval_policy=never", "codex", "--config approval_policy=never", "", "--config approval_policy=never"},
		{"codex --add-dir /a --add-dir=/b", "codex", "", "", `-c sandbox_workspace_write.writable_roots=["/a","/b"]`},
		{"codex -- -a", "codex", "-- -a", "-- -a", ""},
	} {
		line := parseCommandLine(strings.Fields(c.argv))
		got, want := [4]string{}, [4]string{c.program, c.fresh, c.resumed, c.server}
		for i, words := range [][]string{line.program, line.fresh, line.resumed, line.server} {
			got[i] = strings.Join(words, " ")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", c.argv, got, want)
		}
	}
}
