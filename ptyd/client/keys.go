package client

import (
	"fmt"
	"strings"
)

// The modifiers, as terminals number them.
const (
	shift = 1
	alt   = 2
	ctrl  = 4
)

// namedKey is sent as plain, or with modifiers as CSI number ; modifiers final.
type namedKey struct {
	plain  string
	number int
	final  byte
}

func lookUpKey(name string) (namedKey, bool) {
	key, ok := map[string]namedKey{
		"return": {"\r", 13, 'u'}, "enter": {"\r", 13, 'u'}, "tab": {"\t", 9, 'u'},
		"escape": {"\x1b", 27, 'u'}, "esc": {"\x1b", 27, 'u'},
		"space": {" ", 32, 'u'}, "backspace": {"\x7f", 127, 'u'},
		"up": {"\x1b[A", 1, 'A'}, "down": {"\x1b[B", 1, 'B'}, "right": {"\x1b[C", 1, 'C'}, "left": {"\x1b[D", 1, 'D'},
		"home": {"\x1b[H", 1, 'H'}, "end": {"\x1b[F", 1, 'F'},
		"delete": {"\x1b[3~", 3, '~'}, "pageup": {"\x1b[5~", 5, '~'}, "pagedown": {"\x1b[6~", 6, '~'},
	}[name]
	return key, ok
}

// Key returns what a terminal sends for a key such as "return" or "Ctrl+C".
func Key(spec string) (string, error) {
	words := strings.Split(strings.ToLower(spec), "+")
	name, modifiers := words[len(words)-1], 0
	for _, word := range words[:len(words)-1] {
		modifier := map[string]int{"shift": shift, "alt": alt, "ctrl": ctrl}[word]
		if modifier == 0 {
			return "", fmt.Errorf("cannot send %q: unknown modifier %q; use ctrl, alt or shift", spec, word)
		}
		modifiers |= modifier
	}
	key, named := lookUpKey(name)
	switch {
	case named && modifiers == 0:
		return key.plain, nil
	case name == "tab" && modifiers == shift:
		return "\x1b[Z", nil
	case named:
		return fmt.Sprintf("\x1b[%d;%d%c", key.number, 1+modifiers, key.final), nil
	case len(name) != 1 || name[0] < 'a' || name[0] > 'z':
		return "", fmt.Errorf("cannot send %q: unknown key; `pty send --help` lists the keys", spec)
	}
	if modifiers&ctrl != 0 {
		name = string(rune(name[0] - 'a' + 1))
	} else if modifiers&shift != 0 {
		name = strings.ToUpper(name)
	}
	if modifiers&alt != 0 {
		name = "\x1b" + name
	}
	return name, nil
}
