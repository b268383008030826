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

func TestWhenReturnFollowsTheText(t *testing.T) {
	const line, never = "[DING] check your inbox", time.Hour
	const earlier = "> " + line + "\n"
	for _, c := range []struct {
		name              string
		read, shown, want time.Duration
	}{
		{"shown", 0, 30 * time.Millisecond, 30*time.Millisecond + shownPause},
		{"never shown", 10 * time.Millisecond, never, 10*time.Millisecond + blindPause},
		{"read late", time.Second, time.Second, time.Second + shownPause},
		{"never read", never, never, unreadPatience},
	} {
		start := time.Unix(1, 0)
		d, typed := Deliver(start, line, true, Sight{Screen: earlier})
		if typed != PasteStart+line+PasteEnd {
			t.Fatalf("typed %q", typed)
		}
		elapsed := time.Duration(0)
		for ; ; elapsed += time.Millisecond {
			s := Sight{View: View{Unread: elapsed < c.read}, Screen: earlier}
			if elapsed >= c.shown {
				s.Screen += "│ [DING] check your in │\n│ box │"
			}
			if d.Step(start.Add(elapsed), s) == "\r" {
				break
			}
		}
		if elapsed != c.want || d.Done {
			t.Errorf("%s: Return after %v, want %v; done %v", c.name, elapsed, c.want, d.Done)
		}
		if d.Step(start.Add(elapsed+afterReturn), Sight{View: View{Unread: true}}); !d.Done {
			t.Errorf("%s: keys are still held", c.name)
		}
	}
}

func TestReturnIsRepeatedOnlyForALiveProgramThatDroppedIt(t *testing.T) {
	start := time.Unix(1, 0)
	sight := func(left, footer string) Sight { return Sight{View: View{Left: left}, Screen: left + footer} }
	d, _ := Deliver(start, "mail", true, sight("> ", "loading"))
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
		typed := d.Step(start.Add(step.millis*time.Millisecond), sight(step.left, step.footer))
		if typed != step.typed || d.Released != step.released || d.Done != step.done {
			t.Fatalf("at %+v: typed %q, released %v, done %v", step, typed, d.Released, d.Done)
		}
	}
}

func TestALineReaderGetsBareTextAndReturnAtOnce(t *testing.T) {
	d, typed := Deliver(time.Unix(1, 0), "hi", false, Sight{View: View{Canonical: true, Echo: true}})
	if typed != "hi\r" || !d.Done {
		t.Errorf("typed %q, done %v", typed, d.Done)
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
