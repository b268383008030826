package screen

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// Traits is what a real terminal is like: its own replies to Probe, one after
// the other. Without any, a Screen describes itself.
type Traits string

// MaxTraitsBytes is several times what a terminal that answers everything sends.
const MaxTraitsBytes = 32 << 10

// Roll is a query that every terminal answers. As replies come in order, the
// one to it shows that no earlier one is still to come.
const Roll = "\x1b[c"

// A topic is what a query and its reply are both about.
type topic string

const (
	primaryAttributes   topic = "?c"
	secondaryAttributes topic = ">c"
	unitID              topic = "!|"
	version             topic = ">|"
	keyboardFlags       topic = "?u"
	otherKeysLevel      topic = ">m"
	cellPixels          topic = "6t"
	kittyGraphics       topic = "_G"
)

func modeTopic(number int) topic        { return topic("$y" + strconv.Itoa(number)) }
func sixelTopic(item int) topic         { return topic("?S" + strconv.Itoa(item)) }
func oscTopic(name string) topic        { return topic("]" + name) }
func capabilityTopic(name string) topic { return topic("+r" + strings.ToLower(name)) }

// Probe asks a terminal for its Traits. It ends with Roll. A terminal that
// misreads a query prints some of it, so the screen is cleared afterwards.
func Probe() string {
	b := []byte("\x1b[?u\x1b[?4m\x1b[>c\x1b[=c\x1b[>q\x1b[16t\x1b[?1;1;0S\x1b[?2;1;0S" +
		"\x1b]99;i=probe:p=?;\x1b\\\x1b]7501;?\x1b\\")
	for _, number := range reportedModes() {
		b = fmt.Appendf(b, "\x1b[?%d$p", number)
	}
	for name := range strings.FieldsSeq("TN Co colors RGB Tc Ms Smulx Setulc Su Sync") {
		b = fmt.Appendf(b, "\x1bP+q%X\x1b\\", name)
	}
	// tmux takes this one for a title.
	b = append(b, "\x1b[22;0t\x1b_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\x1b\\\x1b[23;0t"...)
	return string(b) + ProbeColors()
}

// ProbeColors is the part of Probe whose answers change with the theme.
func ProbeColors() string {
	var b []byte
	for _, number := range [...]int{10, 11, 12, 17, 19} {
		b = fmt.Appendf(b, "\x1b]%d;?\x1b\\", number)
	}
	for index := range 256 {
		b = fmt.Appendf(b, "\x1b]4;%d;?\x1b\\", index)
	}
	return string(b) + Roll
}

// topicOf is empty for a piece of input that is no reply to Probe.
func topicOf(piece []byte) topic {
	if len(piece) < 3 {
		return ""
	}
	body := stringBody(string(piece))
	switch c := new(csi); {
	case piece[1] == ']':
		name, _ := settingName(body)
		if name != "52" { // The clipboard is for the program that asked.
			return oscTopic(name)
		}
	case piece[1] == '_' && strings.HasPrefix(body, "G"):
		return kittyGraphics
	case piece[1] == 'P' && len(body) >= 3 && body[1:3] == "+r":
		name, _, _ := strings.Cut(body[3:], "=")
		return capabilityTopic(name)
	case piece[1] == 'P' && (strings.HasPrefix(body, string(version)) || strings.HasPrefix(body, string(unitID))):
		return topic(body[:2])
	case c.parse(piece) == 0:
	case c.final == 'y' && c.prefix == '?':
		return modeTopic(c.params[0])
	case c.final == 'S' && c.prefix == '?':
		return sixelTopic(c.params[0])
	case c.final == 't' && c.params[0] == 6:
		return cellPixels
	case c.prefix == '?' && (c.final == 'c' || c.final == 'u'), c.prefix == '>' && (c.final == 'c' || c.final == 'm'):
		return topic([]byte{c.prefix, c.final})
	}
	return ""
}

// stringBody is what lies between a control string's opener and its end.
func stringBody(sequence string) string {
	return strings.TrimSuffix(strings.TrimSuffix(sequence[2:], stringEnd), "\a")
}

// IsReply reports whether a piece of input answers Probe, and whether it is the last answer.
func IsReply(piece []byte) (reply, last bool) {
	about := topicOf(piece)
	return about != "", about == primaryAttributes
}

func (t Traits) replies() iter.Seq2[topic, string] {
	return func(yield func(topic, string) bool) {
		for rest, at := []byte(t), 0; at < len(rest); {
			n := max(CutInput(rest[at:]), 1)
			if about := topicOf(rest[at : at+n]); about != "" && !yield(about, string(t[at:at+n])) {
				return
			}
			at += n
		}
	}
}

// With returns t, brought up to date by newer replies.
func (t Traits) With(newer Traits) Traits {
	var kept strings.Builder
	known := newer.index()
	for about, reply := range t.replies() {
		if known[about] == "" {
			kept.WriteString(reply)
		}
	}
	return Traits(kept.String()) + newer
}

func (t Traits) index() map[topic]string {
	known := map[topic]string{}
	for about, reply := range t.replies() {
		known[about] = reply
	}
	return known
}

// Restore turns on again those of a terminal's own defaults that Reset turns off.
func (t Traits) Restore() (sequences string) {
	for _, number := range [...]int{12, 1007, 2027} {
		if strings.Contains(string(t), fmt.Sprintf("\x1b[?%d;1$y", number)) {
			sequences += fmt.Sprintf("\x1b[?%dh", number)
		}
	}
	return sequences
}

// viewer is the terminal that a Screen answers for.
type viewer struct {
	traits Traits
	// known is made at the first query, since most programs ask nothing.
	known map[topic]string
	// present means that somebody is attached.
	present bool
}

// said returns the viewer's reply, which is empty if it gave none. Until there
// has been a viewer, it returns ours.
func (v *viewer) said(about topic, ours string) string {
	if v.traits == "" {
		return ours
	}
	if v.known == nil {
		v.known = v.traits.index()
	}
	return v.known[about]
}

// number returns a parameter of a CSI reply, or the fallback.
func (v *viewer) number(about topic, i, fallback int) int {
	var c csi
	if c.parse([]byte(v.said(about, ""))) == 0 || i >= c.count {
		return fallback
	}
	return c.params[i]
}

// SetTraits makes s answer as that terminal would. It returns what a program
// that follows the theme has to be told.
func (s *Screen) SetTraits(t Traits) (report string) {
	follows, before := s.modes.has(themeReports), ""
	if follows {
		before = s.color("10") + s.color("11")
	}
	s.viewer.traits, s.viewer.known = t, nil
	if follows && before != s.color("10")+s.color("11") {
		return s.themeReport()
	}
	return ""
}

// SetAttended says whether anybody is attached, who could be asked for the clipboard.
func (s *Screen) SetAttended(present bool) { s.viewer.present = present }

// Pixels returns the height and the width of the screen, by the viewer's font.
func (s *Screen) Pixels() (height, width int) {
	height, width = s.cellPixels()
	return min(s.rows*height, maxParamValue), min(s.cols*width, maxParamValue)
}

func (s *Screen) cellPixels() (height, width int) {
	// Every resize comes here, which is no reason to index the traits.
	if _, reply, ok := strings.Cut(string(s.viewer.traits), "\x1b[6;"); ok {
		_, _ = fmt.Sscanf(reply[:min(len(reply), 16)], "%d;%d", &height, &width) // What is unread stays 0, for unknown.
	}
	return clamp(height, 0, maxParamValue), clamp(width, 0, maxParamValue)
}
