package attach

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/st2/st2/ptyd/screen"
)

// doublePress is how soon a second press of the detach key must come to be sent instead.
const doublePress = 300 * time.Millisecond

var ctrlC = screen.Key{Code: 'c', Modifiers: screen.Ctrl}

// detachKey takes that key out of the input.
type detachKey struct {
	key screen.Key
	// expired fires when a press has stayed alone. It is nil with none pending.
	expired <-chan time.Time
	// held is what has followed that press. If the press detaches, this was
	// meant for the shell outside, and must not reach the session.
	held []byte
}

// chosenDetachKey leaves out the control characters that are Backspace, Tab, Return and Escape too.
func chosenDetachKey() (screen.Key, error) {
	name := cmp.Or(os.Getenv("PTY_DETACH_KEY"), `ctrl+\`)
	char, ok := strings.CutPrefix(strings.ToLower(name), "ctrl+")
	if !ok || len(char) != 1 || !strings.Contains(`abcdefgklnopqrstuvwxyz\]^_`, char) {
		return screen.Key{}, fmt.Errorf(`cannot detach with PTY_DETACH_KEY=%s: write ctrl+ and one of \ ] ^ _ or a letter but h, i, j and m`, name)
	}
	return screen.Key{Code: rune(char[0]), Modifiers: screen.Ctrl}, nil
}

func (d *detachKey) filter(pieces []piece) (kept []byte) {
	for _, p := range pieces {
		ours := p.key.Code == d.key.Code && p.key.Modifiers == d.key.Modifiers
		switch {
		case ours && p.key.Aftermath:
		case ours && d.expired == nil:
			d.expired = time.After(doublePress)
		case ours:
			kept = append(append(kept, d.held...), byte(d.key.Code)&0x1f)
			d.expired, d.held = nil, nil
		case d.expired != nil:
			d.held = append(d.held, p.bytes...)
		default:
			kept = append(kept, p.bytes...)
		}
	}
	return kept
}

// asksToStop is for when no key goes to a program, and Ctrl+C is free too.
func (d *detachKey) asksToStop(pieces []piece) bool {
	for _, p := range pieces {
		if p.key == d.key || p.key == ctrlC {
			return true
		}
	}
	return false
}
