package attach

import (
	"bytes"
	"os"
	"time"
)

const (
	ctrlC         = 0x03
	ctrlBackslash = 0x1c
	// doublePress is how soon a second Ctrl+\ must come to be sent instead.
	doublePress = 300 * time.Millisecond
)

// readKeys never closes its channel: the end of input does not detach.
func readKeys() <-chan []byte {
	keys := make(chan []byte)
	go func() {
		for buffer := make([]byte, 32<<10); ; {
			n, err := os.Stdin.Read(buffer)
			if err != nil {
				return
			}
			keys <- plainDetachKey(bytes.Clone(buffer[:n]))
		}
	}()
	return keys
}

// plainDetachKey undoes the encodings of Ctrl+\ that a program can ask for: the
// kitty protocol's, also under Caps Lock and Num Lock, and xterm's.
func plainDetachKey(typed []byte) []byte {
	for _, encoded := range []string{"92;5u", "92;5:1u", "92;69u", "92;133u", "92;197u", "27;5;92~"} {
		if sequence := []byte("\x1b[" + encoded); bytes.Contains(typed, sequence) {
			typed = bytes.ReplaceAll(typed, sequence, []byte{ctrlBackslash})
		}
	}
	return typed
}

func asksToStop(typed []byte) bool {
	return bytes.IndexByte(typed, ctrlC) >= 0 || bytes.IndexByte(typed, ctrlBackslash) >= 0 ||
		bytes.Contains(typed, []byte("\x1b[99;5u"))
}

// detachKey takes Ctrl+\ out of the input.
type detachKey struct {
	// expired fires when a press has stayed alone. It is nil with none pending.
	expired <-chan time.Time
	// held is what has followed that press. If the press detaches, this was
	// meant for the shell outside, and must not reach the session.
	held []byte
}

func (d *detachKey) filter(typed []byte) []byte {
	kept := make([]byte, 0, len(typed))
	for _, b := range typed {
		switch {
		case b == ctrlBackslash && d.expired == nil:
			d.expired = time.After(doublePress)
		case b == ctrlBackslash:
			kept, *d = append(append(kept, d.held...), b), detachKey{}
		case d.expired != nil:
			d.held = append(d.held, b)
		default:
			kept = append(kept, b)
		}
	}
	return kept
}
