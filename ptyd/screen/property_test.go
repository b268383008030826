package screen

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line can still override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// describe spells out everything that a viewer's terminal must agree on.
func describe(s *Screen) string {
	var b strings.Builder
	fmt.Fprintf(&b, "cursor %+v\nregion %d-%d\nmodes %+v\ntitle %q\ntabs %v\n", s.cursor, s.top, s.bottom, s.modes, s.title, s.tabs)
	fmt.Fprintln(&b, s.settings)
	row := func(l *line, last bool) {
		for x := range l.inkEnd() {
			c := l.at(x)
			fmt.Fprintf(&b, "%q%q%s%x ", c.code, c.glyph.base, c.glyph.marks, c.style)
		}
		fmt.Fprintln(&b, l.wrapped && !last)
	}
	for l := range s.history.last(ScrollbackLines, s.cols) {
		row(l, false)
	}
	for _, p := range []page{s.primary, s.alternate} {
		fmt.Fprintf(&b, "page with keys %v, saved %+v\n", p.kitty, p.saved)
		for y, l := range p.lines {
			row(l, y == s.rows-1)
		}
	}
	return b.String()
}

var fragments = []string{
	"a", "word ", "0123456789", "  ", "東", "京 ok", "é", "e\u0301", "🙂", "👩🏽‍💻", "\xff", "\xe2\x9c!",
	"\r", "\n", "\r\n", "\b", "\t", "\a", "\x0e", "\x0f", "\x1b(0", "\x1b(B", "\x1b)0",
	"\x1b7", "\x1b8", "\x1bM", "\x1bD", "\x1bE", "\x1bH", "\x1b=", "\x1b>", "\x1bc", "\x1b#8", "\x1b[!p",
	"\x1b[m", "\x1b[31m", "\x1b[1;44m", "\x1b[22;49m", "\x1b[38;5;200m", "\x1b[48;2;1;2;3m", "\x1b[4:3;58:5:9m", "\x1b[7;93m",
	"\x1b[4h", "\x1b[4l", "\x1b[20h", "\x1b[>5u", "\x1b[<u", "\x1b[=3;2u", "\x1b[>4;2m", "\x1b[3 q",
	"\x1b]2;✳ title\a", "\x1b]0;other\x1b\\", "\x1b]11;?\x1b\\", "\x1b[6n", "\x1b[c", "\x1bPdata\x1b\\",
	"\x1b[?u", "\x1b[?25$p", "\x1bP$qm\x1b\\", "\x1b]11;#102030\a", "\x1b]111\a", "\x1b]4;1;red;2;?\a",
	"\x1b[2\nC", "\x1b[3\x18", "\x1b]2;cut\x1b[1m", "\x1b[1?2m",
}

var programOutput = rapid.Custom(func(t *rapid.T) []byte {
	small := rapid.IntRange(0, 9)
	piece := rapid.OneOf(
		rapid.SampledFrom(fragments[:15]),
		rapid.SampledFrom(fragments),
		rapid.Custom(func(t *rapid.T) string {
			final := rapid.SampledFrom([]byte("ABCDEFGHIJKLMPSTXZ@bdgr")).Draw(t, "final")
			return fmt.Sprintf("\x1b[%d;%d%c", small.Draw(t, "a"), small.Draw(t, "b"), final)
		}),
		rapid.Custom(func(t *rapid.T) string {
			number := rapid.SampledFrom([]int{1049, 6, 7, 47, 1, 25, 1000, 1003, 1004, 1006, 1048, 2004}).Draw(t, "mode")
			return fmt.Sprintf("\x1b[?%d%s", number, choose(rapid.Bool().Draw(t, "on"), "h", "l"))
		}),
	)
	return []byte(strings.Join(rapid.SliceOfN(piece, 8, 60).Draw(t, "pieces"), ""))
})

func drawSize(t *rapid.T) (rows, cols int) {
	return rapid.IntRange(1, 6).Draw(t, "rows"), rapid.IntRange(2, 14).Draw(t, "cols")
}

func sameState(t interface{ Fatalf(string, ...any) }, got, want *Screen) {
	if a, b := describe(want), describe(got); a != b {
		t.Fatalf("-want +got:\n%s\nsnapshot %q", cmp.Diff(a, b), want.Snapshot(true))
	}
}

func TestSnapshotRebuildsTheScreen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := New(drawSize(t))
		s.Feed(programOutput.Draw(t, "output"))
		if rapid.Bool().Draw(t, "resize") {
			s.Resize(drawSize(t))
		}
		viewer := fed(s.rows, s.cols, string(s.Snapshot(true)))
		sameState(t, viewer, s)
	})
}

func TestViewerMayArriveAtAnyByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := New(drawSize(t))
		// No sequence restores the character that REP repeats.
		output := []byte(strings.ReplaceAll(string(programOutput.Draw(t, "output")), "b", "X"))
		cut := rapid.IntRange(0, len(output)).Draw(t, "cut")
		s.Feed(output[:cut])
		viewer := fed(s.rows, s.cols, string(s.Snapshot(true)))
		if replies := viewer.Feed(s.Feed(output[cut:]).Forward).Replies; len(replies) > 0 {
			t.Fatalf("a query reached the viewer, who answered %q", replies)
		}
		all := TextOptions{Styled: true, Scrollback: true}
		if viewer.Text(all) != s.Text(all) || viewer.cursor != s.cursor || viewer.modes != s.modes {
			sameState(t, viewer, s)
		}
	})
}

// checkSplit feeds output whole and in pieces, and returns one of the screens.
func checkSplit(t interface{ Fatalf(string, ...any) }, rows, cols, size int, output []byte) *Screen {
	whole, split := New(rows, cols), New(rows, cols)
	want := whole.Feed(output)
	var forward, replies []byte
	for chunk := range slices.Chunk(output, size) {
		out := split.Feed(chunk)
		forward, replies = append(forward, out.Forward...), append(replies, out.Replies...)
	}
	if !slices.Equal(forward, want.Forward) || !slices.Equal(replies, want.Replies) {
		t.Fatalf("forwarded %q and replied %q, want %q and %q", forward, replies, want.Forward, want.Replies)
	}
	sameState(t, split, whole)
	return whole
}

func TestOutputMayBeSplitAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := drawSize(t)
		checkSplit(t, rows, cols, rapid.IntRange(1, 9).Draw(t, "size"), programOutput.Draw(t, "output"))
	})
}

func TestReflowLosesNoText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "two words", "東京", "e\u0301", "\r\n", "\x1b[31m", "\x1b[m"}))
		output := strings.Join(pieces.Draw(t, "pieces"), "")
		s := New(drawSize(t))
		s.Feed([]byte(output))
		s.Resize(drawSize(t))
		s.Resize(drawSize(t))
		s.Feed([]byte("!"))
		all := TextOptions{Styled: true, Scrollback: true}
		if got, want := s.Text(all), fed(s.rows, s.cols, output+"!").Text(all); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzScreen(f *testing.F) {
	for i := range fragments {
		f.Add([]byte(strings.Join(fragments[i:min(i+8, len(fragments))], "")), byte(i), byte(i*7))
	}
	f.Add([]byte("東京\x1b[?1049h\x1b[2;3r\x1b[?6h東京\x1b[2@\x1b[P\x1b[9b\x1b[L\x1b]4;1;?\a\x1b]99;e=1;aGk=\a"), byte(35), byte(2))
	f.Fuzz(func(t *testing.T, output []byte, first, second byte) {
		s := checkSplit(t, int(first>>5), int(first&31), 1+int(second&3), output)
		s.Resize(int(second>>5), int(second&31))
		s.Feed(output)
		if s.x < 0 || s.x > s.cols || s.y < 0 || s.y >= s.rows {
			t.Fatalf("the cursor left the screen: %+v", s.cursor)
		}
		for l := range s.withHistory(ScrollbackLines, s.page.lines) {
			for x := range len(l.text) + 1 {
				if (x > 0 && l.text[x-1] == wideGlyph) != (l.at(x).code == wideTail) || x > s.cols {
					t.Fatalf("a row is too long or has half a character: %q", l.text)
				}
			}
		}
		fed(s.rows, s.cols, string(s.Snapshot(true)))
	})
}
