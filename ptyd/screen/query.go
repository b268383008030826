package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// No query reaches a viewer, since the number of replies and their order would
// then depend on who is attached. Where the viewer's terminal is silent, so is
// a Screen: that is how a program learns that a feature is missing.

const stringEnd = "\x1b\\"

func (s *Screen) reply(text string) { s.out.Replies = append(s.out.Replies, text...) }

func (s *Screen) replyf(format string, args ...any) {
	s.out.Replies = fmt.Appendf(s.out.Replies, format, args...)
}

func (s *Screen) identify() {
	s.reply(cmp.Or(s.viewer.said(primaryAttributes, ""), "\x1b[?62;22c")) // A VT220 with colour.
}

// answer reports whether c was a query.
func (s *Screen) answer(c *csi) bool {
	switch first := c.params[0]; (name{c.prefix, c.intermediate, c.final}) {
	case name{0, 0, 'c'}:
		if first == 0 {
			s.identify()
		}
	case name{'>', 0, 'c'}:
		if c.count == 1 { // With more it is a reply, which the program has echoed.
			s.reply(cmp.Or(s.viewer.said(secondaryAttributes, ""), "\x1b[>1;10;0c"))
		}
	case name{'=', 0, 'c'}:
		s.reply(s.viewer.said(unitID, "\x1bP!|00000000\x1b\\"))
	case name{'>', 0, 'q'}:
		s.reply(cmp.Or(s.viewer.said(version, ""), "\x1bP>|pty\x1b\\"))
	case name{0, 0, 'n'}, name{'?', 0, 'n'}:
		s.status(first, choose(c.prefix == 0, "", "?"))
	case name{'?', 0, 'u'}:
		if c.length == len("\x1b[?u") && s.viewer.said(keyboardFlags, "yes") != "" {
			s.replyf("\x1b[?%du", s.page.keyboardFlags())
		}
	case name{'?', 0, 'm'}:
		if first == 4 && s.viewer.said(otherKeysLevel, "yes") != "" {
			s.replyf("\x1b[>4;%dm", s.modes.otherKeys)
		}
	case name{0, '$', 'p'}:
		s.replyf("\x1b[%d;%d$y", first, s.standardModeState(first))
	case name{'?', '$', 'p'}:
		if first < firstRecentMode || s.viewer.said(modeTopic(firstRecentMode), "yes") != "" {
			s.replyf("\x1b[?%d;%d$y", first, s.privateModeState(first))
		}
	case name{'?', 0, 'S'}:
		if action := c.param(1, 0); action == 1 || action == 4 { // To read a limit, or its maximum.
			s.reply(s.viewer.said(sixelTopic(first), fmt.Sprintf("\x1b[?%d;3;0S", first)))
		}
	case name{0, 0, 't'}:
		return s.windowReport(first)
	case name{0, 0, 'x'}, name{0, '*', 'y'}, name{0, '$', 'w'}, name{0, '$', 'u'}, name{0, '&', 'u'}, name{0, '"', 'v'}:
		// Reports of DEC's hardware, which few terminals give.
	default:
		return false
	}
	return true
}

func (s *Screen) status(which int, prefix string) {
	switch {
	case which == 5 && prefix == "":
		s.reply("\x1b[0n")
	case which == 6:
		s.replyf("\x1b[%s%d;%dR", prefix, s.y-s.originRow()+1, s.column()+1)
	case which == 996 && prefix != "":
		s.reply(s.themeReport())
	}
}

// themeReport goes by the background's luminance.
func (s *Screen) themeReport() string {
	_, channels, _ := strings.Cut(s.color("11"), ":")
	parts, light := strings.Split(channels+"//", "/"), 0.0
	for i, weight := range [...]float64{0.299, 0.587, 0.114} {
		level, _ := strconv.ParseUint((parts[i] + parts[i] + "00")[:2], 16, 8)
		light += weight * float64(level)
	}
	return choose(light < 128, "\x1b[?997;1n", "\x1b[?997;2n")
}

// SizeReport is what a program that follows its size in its input is told after a resize.
func (s *Screen) SizeReport() string {
	if !s.modes.has(sizeReports) {
		return ""
	}
	height, width := s.Pixels()
	return fmt.Sprintf("\x1b[48;%d;%d;%d;%dt", s.rows, s.cols, height, width)
}

func (s *Screen) windowReport(which int) bool {
	switch which {
	case 11:
		s.reply("\x1b[1t")
	case 13:
		s.reply("\x1b[3;0;0t")
	case 14, 15, 16:
		height, width := s.Pixels()
		if which == 16 {
			height, width = s.cellPixels()
		}
		s.replyf("\x1b[%d;%d;%dt", which-10, height, width)
	case 18, 19:
		s.replyf("\x1b[%d;%d;%dt", which-10, s.rows, s.cols)
	case 20, 21: // Empty, or any text that is printed could type a command.
		s.reply(choose(which == 20, "\x1b]L", "\x1b]l") + stringEnd)
	default:
		return false
	}
	return true
}

// firstRecentMode begins the modes that a terminal may lack, and programs ask about for that reason.
const firstRecentMode = 2026

// The states in the reply to DECRQM.
const (
	modeUnknown = iota
	modeSet
	modeReset
)

func modeIs(on bool) int {
	if on {
		return modeSet
	}
	return modeReset
}

func (s *Screen) standardModeState(number int) int {
	switch number {
	case 4:
		return modeIs(s.modes.has(insert))
	case 20:
		return modeIs(s.modes.has(newline))
	}
	return modeUnknown
}

// reportedModes are the private modes whose state a Screen knows.
func reportedModes() []int {
	numbers := []int{6, 9, 47, 66, 1000, 1002, 1003, 1047, 1049, 2026}
	for _, m := range privateModes {
		numbers = append(numbers, m.number)
	}
	return numbers
}

func (s *Screen) privateModeState(number int) int {
	if !slices.Contains(reportedModes(), number) {
		return modeUnknown
	}
	// A viewer that lacks a mode, or has it fixed, decides.
	if theirs := s.viewer.number(modeTopic(number), 1, modeReset); theirs != modeSet && theirs != modeReset {
		return theirs
	}
	for _, m := range privateModes {
		if m.number == number {
			return modeIs(s.modes.has(m.mode) != (m.mode&inverted != 0))
		}
	}
	switch number {
	case 6:
		return modeIs(s.origin)
	case 47, 1047, 1049:
		return modeIs(s.onAlternate())
	case 66:
		return modeIs(s.modes.has(keypad))
	case 2026:
		return modeIs(s.synchronised)
	}
	return modeIs(s.modes.mouse == number)
}

// deviceQuery reports whether a DCS string was a query.
func (s *Screen) deviceQuery(body string) bool {
	if names, ok := strings.CutPrefix(body, "+q"); ok {
		for name := range strings.SplitSeq(names, ";") {
			if strings.Trim(name, "0123456789abcdefABCDEF") != "" {
				name = ""
			}
			s.reply(cmp.Or(s.viewer.said(capabilityTopic(name), ""), "\x1bP0+r"+name+stringEnd))
		}
		return true
	}
	setting, ok := strings.CutPrefix(body, "$q")
	switch {
	case !ok:
	case setting == "m":
		codes := strings.TrimPrefix(string(appendChange(nil, style{}, s.pen)), "\x1b[")
		s.replyf("\x1bP1$r0%s\x1b\\", choose(codes == "", "m", ";"+codes))
	case setting == "r":
		s.replyf("\x1bP1$r%d;%dr\x1b\\", s.top+1, s.bottom+1)
	case setting == " q":
		s.replyf("\x1bP1$r%d q\x1b\\", s.modes.cursorShape)
	default:
		s.reply("\x1bP0$r\x1b\\")
	}
	return ok
}

// graphicsQuery reports whether an APC string asked about kitty's images.
func (s *Screen) graphicsQuery(body string) bool {
	command, ok := strings.CutPrefix(body, "G")
	command, _, _ = strings.Cut(command, ";")
	keys := strings.Split(command, ",")
	if !ok || !slices.Contains(keys, "a=q") {
		return false
	}
	if strings.Contains(s.viewer.said(kittyGraphics, ""), ";OK") {
		// A viewer may be on another machine, where no file of ours is.
		direct := cmp.Or(keyValue(keys, "t"), "d") == "d"
		s.replyf("\x1b_Gi=%s;%s\x1b\\", keyValue(keys, "i"), choose(direct, "OK", "ENOTSUPPORTED:send the data itself"))
	}
	return true
}

// keyValue finds a key's value, which is safe to repeat in a reply.
func keyValue(pairs []string, key string) string {
	for _, pair := range pairs {
		if value, ok := strings.CutPrefix(pair, key+"="); ok {
			return label(value)
		}
	}
	return ""
}

// commandQuery reports whether an OSC string, other than one about colours, was a query.
func (s *Screen) commandQuery(number, rest, terminator string) bool {
	head, tail, _ := strings.Cut(rest, ";")
	switch keys := strings.Split(head, ":"); {
	case number == "52" && tail == "?" && s.viewer.present:
		s.out.Ask = append(s.out.Ask, "\x1b]52;"+rest+terminator...)
	case number == "52" && tail == "?":
		s.reply("\x1b]52;" + label(head) + ";" + terminator)
	case number == "99" && keyValue(keys, "p") == "?":
		s.reply(strings.Replace(s.viewer.said(oscTopic(number), ""), "i=probe", "i="+cmp.Or(keyValue(keys, "i"), "0"), 1))
	case number == "7501" && rest == "?":
		s.reply(s.viewer.said(oscTopic(number), ""))
	case number == "5" && tail == "?", number == "21" && strings.Contains(rest, "=?"), number == "22" && strings.HasPrefix(rest, "?"),
		number == "50" && rest == "?", number == "1337" && (rest == "Capabilities" || strings.HasPrefix(rest, "Report")):
	default:
		return false
	}
	return true
}
