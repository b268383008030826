package screen

import (
	"bytes"
	"strconv"
	"strings"
)

// CutInput returns the length of the first piece of what a terminal sent: a CSI
// sequence, a control string, or else one byte. It is 0 if the piece is unfinished.
func CutInput(p []byte) int {
	switch {
	case p[0] != esc:
		return 1
	case len(p) == 1:
		return 0
	case p[1] == '[':
		end := 2 + bytes.IndexFunc(p[2:], func(r rune) bool { return r < ' ' || r >= '@' })
		switch {
		case end < 2 && len(p) < maxSequenceBytes:
			return 0
		case end >= 2 && p[end] >= '@' && p[end] < del:
			return end + 1
		}
	case p[1] == ']' || p[1] == 'P' || p[1] == '_':
		end := 2 + bytes.IndexFunc(p[2:], func(r rune) bool { return r < ' ' })
		switch {
		case (end < 2 || end == len(p)-1 && p[end] == esc) && len(p) < maxStringBytes:
			return 0
		case end >= 2 && p[end] == bel:
			return end + 1
		case end >= 2 && bytes.HasPrefix(p[end:], []byte(stringEnd)):
			return end + len(stringEnd)
		}
	}
	return 1
}

// The modifiers of a Key.
const (
	Shift = 1
	Ctrl  = 4
	locks = 64 | 128
)

// Key is a key's press, whichever way the terminal spelt it.
type Key struct {
	Code      rune
	Modifiers int
	// Aftermath marks a repeat or a release.
	Aftermath bool
}

// DecodeKey reads one piece of input as a control character, the kitty protocol's
// CSI code:shifted:base;modifiers:event u, or xterm's CSI 27;modifiers;code ~.
func DecodeKey(piece []byte) (Key, bool) {
	switch b := piece[0]; {
	case len(piece) == 1 && b >= 1 && b <= 26:
		return Key{Code: rune(b) + 'a' - 1, Modifiers: Ctrl}, true
	case len(piece) == 1:
		return Key{Code: rune(b) + '@', Modifiers: Ctrl}, b < ' '
	case piece[1] != '[' || piece[2] < '0' || piece[2] > '9':
		return Key{}, false
	}
	fields := append(strings.Split(string(piece[2:len(piece)-1]), ";"), "", "")
	if final := piece[len(piece)-1]; final == '~' && fields[0] == "27" {
		fields[0] = fields[2]
	} else if final != 'u' {
		return Key{}, false
	}
	part := func(field, i int) int {
		n, _ := strconv.Atoi(strings.Split(fields[field]+"::", ":")[i])
		return n
	}
	k := Key{Code: rune(part(0, 0)), Modifiers: max(part(1, 0)-1, 0) &^ locks, Aftermath: part(1, 1) > 1}
	switch shifted, base := rune(part(0, 1)), rune(part(0, 2)); {
	case k.Code > del && base != 0: // On a layout of another script, a key goes by its place.
		k.Code = base
	case k.Modifiers&Shift != 0 && shifted != 0:
		k.Code, k.Modifiers = shifted, k.Modifiers&^Shift
	}
	return k, true
}
