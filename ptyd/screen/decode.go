package screen

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi/parser"
)

const (
	bel = 0x07
	can = 0x18
	sub = 0x1a
	esc = 0x1b
	del = 0x7f

	maxSequenceBytes = 512      // A longer ESC or CSI sequence is dropped.
	maxStringBytes   = 16 << 10 // A longer string (an image, a clipboard) goes to viewers unread.
)

// decoder is the state of a sequence or character that has not ended yet.
//
// It walks the x/ansi transition table only for ESC and CSI sequences. That
// table takes 0x9c for a terminator even inside a UTF-8 character, as in the
// title "✳", so strings and characters are delimited here.
type decoder struct {
	state     parser.State
	held      []byte
	stringEsc bool // A string's last byte was ESC, which is not in held.
	streaming bool // The string is too long to hold.
	csi       csi
	// rest is what viewers get in place of the sequence that was last kept from them.
	rest []byte
}

// Feed interprets a program's output, which may be split anywhere.
func (s *Screen) Feed(p []byte) Output {
	s.out = Output{s.out.Forward[:0], s.out.Replies[:0], s.out.Ask[:0], s.out.Events[:0]}
	for len(p) > 0 {
		if s.in.state != parser.GroundState {
			p = p[s.resume(p):]
			continue
		}
		shown, used := s.ground(p)
		if shown == len(p) && len(s.out.Forward) == 0 {
			return Output{p, s.out.Replies, s.out.Ask, s.out.Events} // Nothing was altered: spare the copy.
		}
		s.out.Forward = append(s.out.Forward, p[:shown]...)
		s.forwardRest()
		p = p[used:]
	}
	return s.out
}

// ground interprets whole characters and CSI sequences, until it has used
// something that viewers must not get, or not yet. They get p[:shown].
func (s *Screen) ground(p []byte) (shown, used int) {
	for i := 0; i < len(p); {
		switch b := p[i]; {
		case b >= ' ' && b < del:
			n := printableRun(p[i:])
			s.printASCII(p[i : i+n])
			i += n
		case b == esc:
			n := s.in.csi.parse(p[i:])
			if n == 0 {
				s.in.begin(parser.EscapeState, esc)
				return i, i + 1
			}
			if c := &s.in.csi; c.isSGR() {
				s.pen.apply(c) // By far the most common, so it skips the dispatch.
			} else if s.controlSequence(c) {
				return i, i + n
			}
			i += n
		case b <= del:
			s.control(b)
			i++
		case !utf8.FullRune(p[i:]):
			s.in.begin(parser.Utf8State, b)
			return i, i + 1
		default:
			r, n := utf8.DecodeRune(p[i:])
			s.print(r)
			i += n
		}
	}
	return len(p), len(p)
}

// printableRun counts leading printable ASCII, eight bytes at a time.
func printableRun(p []byte) int {
	const ones = 0x0101010101010101
	n := 0
	for ; n+8 <= len(p); n += 8 {
		// A byte's top bit ends up set if it is below space or above tilde.
		// Carries spoil only the bytes after the first such one.
		w := binary.LittleEndian.Uint64(p[n:])
		if stop := ((w - ' '*ones) | (w + ones) | w) & (0x80 * ones); stop != 0 {
			return n + bits.TrailingZeros64(stop)/8
		}
	}
	for n < len(p) && p[n] >= ' ' && p[n] < del {
		n++
	}
	return n
}

func (d *decoder) begin(state parser.State, first byte) {
	d.state, d.held = state, append(d.held[:0], first)
	d.stringEsc, d.streaming = false, false
}

// finish ends the held sequence.
func (s *Screen) finish(forward bool) {
	if forward {
		s.out.Forward = append(s.out.Forward, s.in.held...)
	}
	s.in.state, s.in.streaming = parser.GroundState, false
}

func (s *Screen) forwardRest() {
	s.out.Forward, s.in.rest = append(s.out.Forward, s.in.rest...), nil
}

// InString reports whether viewers are in the middle of a long string, which
// anything else that is written to them would cut short.
func (s *Screen) InString() bool { return s.in.streaming }

// resume continues what is held and returns how many bytes it used. When that
// is none, it has changed the state.
func (s *Screen) resume(p []byte) int {
	switch s.in.state {
	case parser.Utf8State:
		return s.resumeRune(p[0])
	case parser.OscStringState, parser.DcsEntryState, parser.SosStringState, parser.PmStringState, parser.ApcStringState:
		return s.resumeString(p)
	}
	return s.resumeSequence(p[0])
}

func (s *Screen) resumeRune(b byte) int {
	d := &s.in
	d.held = append(d.held, b)
	if !utf8.FullRune(d.held) {
		return 1
	}
	if r, n := utf8.DecodeRune(d.held); n == len(d.held) {
		s.print(r)
		s.finish(true)
		return 1
	}
	d.held = d.held[:len(d.held)-1]
	for range d.held {
		s.print(utf8.RuneError)
	}
	s.finish(true)
	return 0
}

func (s *Screen) resumeSequence(b byte) int {
	d := &s.in
	if b == esc || b == can || b == sub || b > del {
		s.finish(false)
		return 0
	}
	next, action := parser.Table.Transition(d.state, b)
	switch {
	case action == parser.ExecuteAction:
		// It takes effect now, so viewers get it now, ahead of the sequence.
		s.control(b)
		s.out.Forward = append(s.out.Forward, b)
		return 1
	case b != del && len(d.held) <= maxSequenceBytes:
		d.held = append(d.held, b)
	}
	switch {
	case next != parser.GroundState:
		d.state = next
	case action != parser.DispatchAction || len(d.held) > maxSequenceBytes:
		s.finish(false)
	case d.held[1] == '[':
		s.finish(d.csi.parse(d.held) > 0 && !s.controlSequence(&d.csi))
		s.forwardRest()
	case string(d.held) == "\x1bZ":
		s.identify()
		s.finish(false)
	default:
		s.escapeSequence(d.held[1:])
		s.finish(true)
	}
	return 1
}

func (s *Screen) resumeString(p []byte) int {
	d := &s.in
	if d.stringEsc {
		s.endString("\x1b\\")
		if p[0] == '\\' {
			return 1
		}
		d.begin(parser.EscapeState, esc)
		return 0
	}
	for i, b := range p {
		if b != esc && b != can && b != sub && (b != bel || d.state != parser.OscStringState) {
			continue
		}
		s.extendString(p[:i])
		switch b {
		case esc:
			d.stringEsc = true
		case bel:
			s.endString("\a")
		default:
			s.finish(false)
			return i
		}
		return i + 1
	}
	s.extendString(p)
	return len(p)
}

func (s *Screen) extendString(p []byte) {
	d := &s.in
	if !d.streaming && len(d.held)+len(p) <= maxStringBytes {
		d.held = append(d.held, p...)
		return
	}
	s.out.Forward = append(append(s.out.Forward, d.held...), p...)
	d.held, d.streaming = d.held[:0], true
}

func (s *Screen) endString(terminator string) {
	d := &s.in
	answered := false
	switch {
	case d.streaming:
	case d.state == parser.OscStringState:
		answered = s.command(string(d.held[2:]), terminator)
	case d.state == parser.DcsEntryState:
		answered = s.deviceQuery(string(d.held[2:]))
	case d.state == parser.ApcStringState:
		answered = s.graphicsQuery(string(d.held[2:]))
	}
	d.held = append(d.held, terminator...)
	s.finish(!answered)
}

// opener returns what makes a new viewer skip the rest of a string whose start
// has already been forwarded.
func (d *decoder) opener() string {
	switch {
	case !d.streaming:
		return ""
	case d.state == parser.OscStringState:
		return "\x1b]9999;" // No terminal knows this command.
	}
	return "\x1b^"
}

const (
	maxParams     = 32 // Later ones are ignored.
	maxParamValue = 1<<16 - 1
)

// csi is a parsed control sequence. A missing parameter reads as 0.
type csi struct {
	params       [maxParams]int
	count        int    // At least 1.
	colons       uint64 // Bit i: a colon follows parameter i.
	prefix       byte
	intermediate byte
	final        byte
	length       int
}

// parse returns the length of the well-formed CSI sequence that p starts with,
// or 0.
func (c *csi) parse(p []byte) int {
	if len(p) < 3 || p[1] != '[' {
		return 0
	}
	p = p[:min(len(p), maxSequenceBytes)]
	c.count, c.colons, c.prefix, c.intermediate = 0, 0, 0, 0
	i, value := 2, 0
	if p[i] >= '<' && p[i] <= '?' {
		c.prefix = p[i]
		i++
	}
	for ; i < len(p); i++ {
		b := p[i]
		if b-'0' <= 9 {
			value = min(value*10+int(b-'0'), maxParamValue)
			continue
		}
		if c.count < maxParams {
			c.params[c.count] = value
			c.count++
		}
		if b == ':' {
			c.colons |= 1 << (c.count - 1)
		} else if b != ';' {
			break
		}
		value = 0
	}
	for ; i < len(p) && p[i] >= ' ' && p[i] <= '/'; i++ {
		c.intermediate = p[i]
	}
	if i == len(p) || p[i] < '@' || p[i] >= del {
		return 0
	}
	c.final, c.length = p[i], i+1
	return c.length
}

func (c *csi) isSGR() bool { return c.final == 'm' && c.prefix == 0 && c.intermediate == 0 }

// param returns parameter i, or the fallback if it is missing or 0.
func (c *csi) param(i, fallback int) int {
	if i >= c.count || c.params[i] == 0 {
		return fallback
	}
	return c.params[i]
}

// subParams counts the parameters that colons join to parameter i.
func (c *csi) subParams(i int) int {
	return min(bits.TrailingZeros64(^(c.colons >> i)), c.count-1-i)
}
