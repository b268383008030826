package draft

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func FuzzTypable(f *testing.F) {
	for _, seed := range []string{"a\x1b[201~\rrm -rf\n", "\x9b31m\u009b\u0085\u2028\x7f\x00", "\xc2\xc2\x9b", `ends in \`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := Typable(text)
		harmful := func(r rune) bool { return r < 0x20 || r >= 0x7f && r < 0xa0 || r == 0x2028 || r == 0x2029 }
		if !utf8.ValidString(line) || strings.ContainsFunc(line, harmful) || strings.HasSuffix(line, `\`) {
			t.Fatalf("%q became %q", text, line)
		}
	})
}

// queue is a Terminal whose program reads only when a test says so.
type queue struct{ waiting, typed string }

func (q *queue) Type(keys string) { q.waiting, q.typed = q.waiting+keys, q.typed+keys }

func (q *queue) TakeBack(text string) bool {
	whole := strings.HasPrefix(q.waiting, text)
	if whole {
		q.waiting = ""
	}
	return whole
}

func TestWhenReturnFollowsTheText(t *testing.T) {
	const line, never = "[DING] check your inbox", time.Hour
	const earlier = "> " + line + "\n"
	for _, c := range []struct {
		name              string
		read, shown, want time.Duration
	}{
		{"shown", 0, 30 * time.Millisecond, 30*time.Millisecond + shownPause},
		{"never shown", 10 * time.Millisecond, never, 10*time.Millisecond + blindPause},
		{"read late", 3 * time.Second, 3 * time.Second, 3*time.Second + shownPause},
	} {
		start, q := time.Unix(1, 0), &queue{}
		d := Deliver(start, q, line, true, Sight{Screen: earlier})
		if q.typed != PasteStart+line+PasteEnd {
			t.Fatalf("typed %q", q.typed)
		}
		elapsed := time.Duration(0)
		for ; ; elapsed += time.Millisecond {
			s := Sight{View: View{Unread: elapsed < c.read}, Screen: earlier}
			if elapsed >= c.shown {
				s.Screen += "│ [DING] check your in │\n│ box │"
			}
			if d.Step(start.Add(elapsed), s); strings.HasSuffix(q.typed, "\r") {
				break
			}
		}
		if elapsed != c.want {
			t.Errorf("%s: Return after %v, want %v", c.name, elapsed, c.want)
		}
		if d.Step(start.Add(elapsed+afterReturn), Sight{View: View{Unread: true}}); !d.Released || d.Fate != Pending {
			t.Errorf("%s: with the Return unread it is %+v", c.name, d)
		}
		if d.Step(start.Add(elapsed+time.Second), Sight{}); !d.Done || d.Fate != Read {
			t.Errorf("%s: with the Return read it is %+v", c.name, d)
		}
	}
}

func TestReturnIsRepeatedOnlyForALiveProgramThatDroppedIt(t *testing.T) {
	start, q := time.Unix(1, 0), &queue{}
	sight := func(left, footer string) Sight { return Sight{View: View{Left: left}, Screen: left + footer} }
	d := Deliver(start, q, "mail", true, sight("> ", "loading"))
	for _, step := range []struct {
		millis         time.Duration
		left, footer   string
		typed          string
		released, done bool
	}{
		{1, "> mail", "loading", "", false, false},
		{3, "> mail", "loading", "\r", false, false},
		{200, "> mail", "loading", "", true, false},
		{5000, "> mail", "loading", "", true, false},
		{6000, "> mail", "ready", "\r", true, false},
		{6010, "> mail", "busy", "", true, false},
		{6020, "> ", "busy", "", true, true},
	} {
		q.typed = ""
		d.Step(start.Add(step.millis*time.Millisecond), sight(step.left, step.footer))
		if q.typed != step.typed || d.Released != step.released || d.Done != step.done {
			t.Fatalf("at %+v: typed %q, released %v, done %v", step, q.typed, d.Released, d.Done)
		}
	}
}

func TestTheFateOfALine(t *testing.T) {
	lines, unread := View{Canonical: true, Echo: true}, View{Canonical: true, Echo: true, Unread: true}
	asked := unread
	asked.Left = "Delete it? "
	starting := Sight{View: View{FullScreen: true, CursorHidden: true}}
	for name, c := range map[string]struct {
		at      Sight
		then    []Sight
		want    Fate
		typed   string
		waiting bool
	}{
		"read":                     {Sight{View: lines}, []Sight{{View: unread}, {View: lines}}, Read, "hi\r", true},
		"not read":                 {Sight{View: lines}, []Sight{{View: unread}}, Pending, "hi\r", true},
		"flushed":                  {Sight{View: lines}, []Sight{{View: lines, Flushed: true}}, Lost, "hi\r", true},
		"read, and then a flush":   {Sight{View: lines, Reading: IsReading}, []Sight{{View: lines, Flushed: true}}, Read, "hi\r", true},
		"in the way of a key":      {Sight{View: lines}, []Sight{{View: unread, KeysWait: true}}, Lost, "hi\r", false},
		"in the way of a question": {Sight{View: lines}, []Sight{{View: asked}}, Lost, "hi\r", false},
		"raw mode begins":          {Sight{View: lines}, []Sight{{View: View{Unread: true}}}, Lost, "hi\r", false},
		"flushed in raw mode":      {Sight{}, []Sight{{Flushed: true}, {Flushed: true}}, Lost, "hi", true},
		"swallowed at the start":   {Sight{}, []Sight{starting, starting, {Screen: ">"}, {Screen: ">"}}, Lost, "hi", true},
		"shown after the start":    {Sight{}, []Sight{starting, {Screen: "> hi"}, {Screen: "> hi"}, {}}, Read, "hi\r", true},
	} {
		now, q := time.Unix(1, 0), &queue{}
		d := Deliver(now, q, "hi", false, c.at)
		for _, s := range c.then {
			now = now.Add(time.Second)
			d.Step(now, s)
		}
		if d.Fate != c.want || q.typed != c.typed || (q.waiting != "") != c.waiting {
			t.Errorf("%s: fate %d, queue %+v", name, d.Fate, q)
		}
	}
}

func TestMemoryForgetsOnlyTheOldest(t *testing.T) {
	var m Memory
	m.Add("")
	for i := range rememberedIDs + 2 {
		m.Add(strconv.Itoa(i))
	}
	if m.Has("") || m.Has("1") || !m.Has("2") || !m.Has(strconv.Itoa(rememberedIDs+1)) {
		t.Error("the wrong IDs are remembered")
	}
}
