package attach

import (
	"slices"
	"testing"

	"github.com/st2/st2/ptyd/screen"
)

type sorted struct {
	typed   string
	traits  screen.Traits
	presses int
}

// sortInput decodes what follows a probe, in reads of one size.
func sortInput(data []byte, size int) (s sorted) {
	var d decoder
	var q questions
	q.asked(true)
	for _, read := range append(slices.Collect(slices.Chunk(data, size)), nil) {
		in := d.decode(read, &q)
		s.traits += in.traits
		for _, p := range in.pieces {
			s.typed += string(p.bytes)
			if p.key == (screen.Key{Code: '\\', Modifiers: screen.Ctrl}) {
				s.presses++
			}
		}
	}
	return s
}

const (
	replies = "\x1b[?0u\x1b]11;rgb:ff/ff/ff\x1b\\\x1b[?62c"
	// A reply inside a paste is text, and one that follows ours is the program's.
	before, after = "a\x1b[A\x1b[200~\x1c\x1b[?1c\x1b\x1b[201~\x1b[92;5u", "\x1b[?0u\x1b]x\x1c\x1b"
)

func TestInputMayBeSplitAnywhere(t *testing.T) {
	data, want := []byte(before+replies+after), sorted{before + after, replies, 2}
	for size := 1; size <= len(data); size++ {
		if got := sortInput(data, size); got != want {
			t.Fatalf("in reads of %d bytes: got %#v, want %#v", size, got, want)
		}
	}
}

func FuzzKeysPassUnchanged(f *testing.F) {
	f.Add([]byte(before+replies+after), byte(3))
	f.Fuzz(func(t *testing.T, data []byte, size byte) {
		var d decoder
		var typed []byte
		for _, read := range append(slices.Collect(slices.Chunk(data, int(size)+1)), nil) {
			for _, p := range d.decode(read, &questions{}).pieces {
				typed = append(typed, p.bytes...)
			}
		}
		if !slices.Equal(typed, data) {
			t.Errorf("%q became %q", data, typed)
		}
	})
}
