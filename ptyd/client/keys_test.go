package client

import "testing"

func TestKey(t *testing.T) {
	for spec, want := range map[string]string{
		"Return": "\r", "enter": "\r", "tab": "\t", "esc": "\x1b", "space": " ", "backspace": "\x7f",
		"up": "\x1b[A", "end": "\x1b[F", "pagedown": "\x1b[6~",
		"a": "a", "CTRL+C": "\x03", "shift+z": "Z", "alt+x": "\x1bx", "ctrl+alt+a": "\x1b\x01",
		"ctrl+up": "\x1b[1;5A", "alt+shift+delete": "\x1b[3;4~", "shift+return": "\x1b[13;2u",
		"shift+tab": "\x1b[Z", "ctrl+tab": "\x1b[9;5u",
		"": "", "f13": "", "super+a": "", "ctrl+": "", "1": "",
	} {
		if got, err := Key(spec); got != want || (err != nil) != (want == "") {
			t.Errorf("Key(%q) = %q, %v; want %q", spec, got, err, want)
		}
	}
}
