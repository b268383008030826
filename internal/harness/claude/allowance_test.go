package claude

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
)

var commands = map[string]bool{
	"st2 context write -m 'a\n# b'":                 true,
	"st2 context write --message='a'\"'\"'s\n$(b)'": true,
	"st2 context write -m \"a\n# b\"":               true,
	"st2 down -m 'a\n# b'":                          false,
	"st2 context write -m 'a'\ntouch b":             false,
	"st2 context write -m 'a\n'; touch b":           false,
	"st2 context write -m 'a\n' > b":                false,
	"st2 context write -m \"a\n$(touch b)\"":        false,
	"st2 context write -m \"a\n`touch b`\"":         false,
	"st2 context write #'\ntouch b\n'":              false,
	"st2 context write \\'\ntouch b\n\\'":           false,
	"st2 context write -m $'a\n'":                   false,
}

func allows(command string, allowed ...string) bool {
	input, _ := json.Marshal(map[string]string{"command": command})
	return allowance(Event{Name: "PreToolUse", Tool: "Bash", ToolInput: input}, allowed) != ""
}

func TestOnlyOneLiteralBusCommandIsAllowed(t *testing.T) {
	for command, want := range commands {
		if allows(command, "context") != want || allows(command) {
			t.Errorf("%q: want %v with allow-bus, and false without", command, want)
		}
	}
}

// The shell is the judge: it must run st2 once, and nothing else.
func FuzzAllowance(f *testing.F) {
	for command := range commands {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if !allows(command, "context") || strings.Contains(command, "\x00") {
			return
		}
		shell := exec.Command("sh", "-c", "PATH=/nowhere; st2() { echo ran; }\n"+command)
		shell.Dir = t.TempDir()
		if out, err := shell.CombinedOutput(); string(out) != "ran\n" || err != nil {
			t.Errorf("%q: %s, %v", command, out, err)
		}
	})
}
