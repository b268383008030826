package screen

import "strings"

const (
	maxLinkBytes = 4 << 20 // Of all links in use; past it, text is kept without its link.
	// sweepEvery is how many bytes of new links pay for a look at which are still in use.
	sweepEvery = 256 << 10
	linkCost   = 64 // Stands for a link's bookkeeping, and keeps the numbers within a style's bits.
)

// links numbers the targets of OSC 8, so that a style can hold one.
type links struct {
	targets      []string // Link n is at n-1; a free number's is empty.
	numbers      map[string]attrs
	free         []attrs
	bytes, added int
}

// setLink performs OSC 8, whose argument is parameters;URI.
func (s *Screen) setLink(target string) {
	s.pen.attrs &^= link
	if _, uri, _ := strings.Cut(target, ";"); uri != "" && len(target) <= 2*maxLabelBytes {
		if s.links.added > max(sweepEvery, s.links.bytes/4) {
			s.sweepLinks()
		}
		s.pen.attrs |= s.links.number(target) << linkShift
	}
}

func (t *links) number(target string) attrs {
	if n, known := t.numbers[target]; known {
		return n
	}
	if t.added += len(target) + linkCost; t.bytes > maxLinkBytes {
		return 0
	}
	if len(t.free) == 0 {
		t.targets = append(t.targets, "")
		t.free = append(t.free, attrs(len(t.targets)))
	}
	if t.numbers == nil {
		t.numbers = map[string]attrs{}
	}
	n, target := t.free[len(t.free)-1], strings.Clone(target)
	t.free, t.targets[n-1], t.numbers[target] = t.free[:len(t.free)-1], target, n
	t.bytes += len(target) + linkCost
	return n
}

func (s *Screen) sweepLinks() {
	t := &s.links
	used := make([]bool, len(t.targets)+1)
	for l := range s.withHistory(ScrollbackLines, append(s.primary.lines[:s.rows:s.rows], s.alternate.lines...)) {
		for _, sp := range l.spans {
			used[sp.style.attrs>>linkShift] = true
		}
	}
	for target, n := range t.numbers {
		if !used[n] {
			delete(t.numbers, target)
			t.free, t.targets[n-1] = append(t.free, n), ""
			t.bytes -= len(target) + linkCost
		}
	}
	t.added = 0
}

// appendChange is the function of that name, with the links. A nil t leaves them out.
func (t *links) appendChange(b []byte, from, to style) []byte {
	if n := to.attrs >> linkShift; t != nil && n != from.attrs>>linkShift {
		target := ";"
		if n != 0 {
			target = t.targets[n-1]
		}
		b = append(append(append(b, "\x1b]8;"...), target...), stringEnd...)
	}
	return appendChange(b, from, to)
}
