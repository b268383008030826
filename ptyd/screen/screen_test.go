package screen

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func fed(rows, cols int, output string) *Screen {
	s := New(rows, cols)
	s.Feed([]byte(output))
	return s
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDrawing(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"wrap":                     {"0123456789ab", "0123456789\nab"},
		"a full row waits to wrap": {"0123456789\r\nx", "0123456789\nx"},
		"no wrap":                  {"\x1b[?7l0123456789abc", "012345678c"},
		"wide at the last column":  {"012345678東京 ok", "012345678\n東京 ok"},
		"half a wide overwritten":  {"東京\x1b[2Gx", " x京"},
		"marks take no column":     {"e\u0301x\x1b[2Gy", "e\u0301y"},
		"joined emoji":             {"👩🏽‍💻x\x1b[3Gy", "👩🏽‍💻y"},
		"a joiner binds no letter": {"👩\u200dé\x1b[3Gy", "👩\u200dy"},
		"flag":                     {"🇯🇵x\x1b[3Gy", "🇯🇵y"},
		"bad UTF-8":                {"a\xe2\x9c\x1b[31mb", "a\ufffd\ufffdb"},
		"insert and delete":        {"abcdef\r\x1b[2P\x1b[C\x1b[2@", "c  def"},
		"insert mode":              {"abc\r\x1b[4hxy", "xyabc"},
		"erase":                    {"abcdef\x1b[2G\x1b[2X\x1b[6G\x1b[K", "a  de"},
		"region":                   {"a\r\nb\r\nc\r\nd\x1b[2;3r\x1b[3H\nx", "a\nc\nx\nd"},
		"reverse index":            {"a\r\nb\x1b[H\x1bMx", "x\na\nb"},
		"tabs":                     {"a\tb\r\n\x1b[3g\x1b[4G\x1bH\r\tc", "a       b\n   c"},
		"line drawing":             {"\x1b(0lqk\x1b(Bq", "┌─┐q"},
		"repeat":                   {"x\x1b[3b", "xxxx"},
		"alternate screen":         {"a\x1b[?1049hzzz\x1b[?1049lb", "ab"},
		"strings are not text":     {"a\x1bPq#0\x1b\\\x1b_G✳\x1b\\\x1b]0;✳ x\ab", "ab"},
	} {
		t.Run(name, func(t *testing.T) { equal(t, fed(4, 10, c.output).Text(TextOptions{}), c.want) })
	}
}

func TestColourCodesAreMinimal(t *testing.T) {
	s := fed(4, 40, "\x1b[1;44ma\x1b[0;31;49mred\x1b[38:2::1:2:3;4:3mb\x1b[m\r\n\x1b[31mred\x1b[39m")
	want := "\x1b[1;44ma\x1b[0m\x1b[31mred\x1b[4:3;38;2;1;2;3mb\x1b[0m\n\x1b[31mred\x1b[0m"
	equal(t, s.Text(TextOptions{Styled: true}), want)
	equal(t, string(s.Snapshot(true)), strings.ReplaceAll(want, "\n", "\r\n")+"\x1b[2;4H")
}

func TestQueriesAreAnsweredAndNotForwarded(t *testing.T) {
	for query, reply := range map[string]string{
		"\x1b[c":                   "\x1b[?62;22c",
		"\x1b[>0c":                 "\x1b[>1;10;0c",
		"\x1b[6n":                  "\x1b[1;2R",
		"\x1b[>q":                  "\x1bP>|pty\x1b\\",
		"\x1b]10;?\a":              "\x1b]10;rgb:e5e5/e5e5/e5e5\a",
		"\x1b]11;?\x1b\\":          "\x1b]11;rgb:0000/0000/0000\x1b\\",
		"\x1b[?u":                  "\x1b[?0u",
		"\x1b[?2026$p":             "\x1b[?2026;2$y",
		"\x1b[?7$p":                "\x1b[?7;1$y",
		"\x1b[?77$p":               "\x1b[?77;0$y",
		"\x1b[?4m":                 "\x1b[>4;0m",
		"\x1b[?996n":               "\x1b[?997;1n",
		"\x1b[18t":                 "\x1b[8;4;10t",
		"\x1b[21t":                 "\x1b]l\x1b\\",
		"\x1b[?2048h":              "\x1b[48;4;10;0;0t",
		"\x1bZ":                    "\x1b[?62;22c",
		"\x1bP$qr\x1b\\":           "\x1bP1$r1;4r\x1b\\",
		"\x1bP+q5463\x1b\\":        "\x1bP0+r5463\x1b\\",
		"\x1b]52;c;?\a":            "\x1b]52;c;\a",
		"\x1b_Gi=1,a=q;AAAA\x1b\\": "",
		"\x1b]4;67;?\a":            "\x1b]4;67;rgb:5f5f/8787/afaf\a",
	} {
		out := New(4, 10).Feed([]byte("a" + query + "b"))
		equal(t, string(out.Replies), reply)
		equal(t, string(out.Forward), "ab")
	}
	equal(t, string(New(4, 10).Feed([]byte("\x1b]4;1;?;2;red\a")).Forward), "\x1b]4;2;red\a")
}

func TestEvents(t *testing.T) {
	out := New(4, 10).Feed([]byte("\a\a\x1b]0;✳ work\a\x1b]9;done\a\x1b]9;4;1;50\a\x1b]777;notify;T;B;c\x1b\\" +
		"\x1b]99;p=body:e=1;aGk=\a\x1b[?25h\x1b[?1004h\x1b[?25l\x1b[?25h\x1b]2;✳ work\a"))
	equal(t, out.Events, []Event{
		{Kind: Bell},
		{Kind: TitleChange, Title: "✳ work"},
		{Kind: Notification, Body: "done", Source: "osc9"},
		{Kind: Notification, Title: "T", Body: "B;c", Source: "osc777"},
		{Kind: Notification, Body: "hi", Source: "osc99"},
		{Kind: FocusRequest},
		{Kind: CursorVisible},
	})
}

func TestResetRestoresTheOuterTerminal(t *testing.T) {
	modes := "\x1b[>1u\x1b[?1;5;12;1003;1004;1005;1006;1007;1015;1016;2004;2027;2031;2048h\x1b[?7;25l" +
		"\x1b[>4;2m\x1b=\x1b[4;20h\x1b[5 q\x1b(0\x1b)0\x0e\x1b[1;41m"
	program := fed(4, 10, "$ vim"+modes+"\x1b[?1049h\x1b[>5u\x1b[2;3r\x1b[?6hTEXT")
	equal(t, program.Modes(), Modes{AltScreen: true, BracketedPaste: true, SGRMouse: true, CursorHidden: true, KittyFlags: []int{5}})
	for _, shown := range []string{"$ vim" + modes, Clear + string(program.Snapshot(true))} {
		equal(t, describe(fed(4, 10, shown+Reset)), describe(fed(4, 10, "$ vim")))
	}
}

func TestScrollbackKeepsTheNewestLines(t *testing.T) {
	s := New(4, 20)
	for i := range 25000 {
		fmt.Fprintf(s, "\x1b[32mline\x1b[m %d é\r\n", i)
	}
	lines := strings.Split(s.Text(TextOptions{Scrollback: true}), "\n")
	equal(t, s.ScrollbackUsed(), ScrollbackLines)
	equal(t, len(lines), ScrollbackLines+3)
	equal(t, lines[0], "line 14997 é")
	equal(t, s.LastLines(200), lines[len(lines)-200:])
	fmt.Fprint(s, strings.Repeat("\n", 50))
	equal(t, s.LastLines(1), []string{"line 24999 é"})
	fmt.Fprint(s, "\x1b[3J")
	equal(t, s.LastLines(1), nil)
}

func TestSnapshotSuitsATallerViewer(t *testing.T) {
	viewer := fed(9, 10, string(fed(2, 10, "1\r\n2\r\n3\r\n$ ").Snapshot(true))+"ls")
	equal(t, viewer.Text(TextOptions{}), "3\n$ ls")
	equal(t, viewer.ScrollbackUsed(), 2)
}

func TestCursorSplit(t *testing.T) {
	for output, want := range map[string][]string{
		"$ ": {"$ ", ""}, "$\x1b[3C": {"$   ", ""}, "東京 ok \x1b[3G": {"東", "京 ok"}, "0123456789": {"0123456789", ""},
	} {
		left, right := fed(2, 10, output).CursorSplit()
		equal(t, []string{left, right}, want)
	}
}

func TestResize(t *testing.T) {
	s := fed(3, 10, "one\r\n012345678東京\r\n$ draft")
	s.Resize(3, 20)
	equal(t, s.Text(TextOptions{}), "one\n012345678東京\n$ draft")
	s.Resize(3, 5)
	equal(t, s.Text(TextOptions{Scrollback: true}), "one\n01234\n5678\n東京\n$ dra\nft")
	equal(t, s.RowText(s.y), "ft")
	fmt.Fprint(s, "s\x1b[?1049h\x1b[Hfull screen")
	s.Resize(3, 20)
	equal(t, s.Text(TextOptions{}), "full\nscree\nn")
	fmt.Fprint(s, "\x1b[?1049l!")
	equal(t, s.Text(TextOptions{}), "one\n012345678東京\n$ drafts!")
	fmt.Fprint(s, "\n\n\x1b[H\x1b[2J$")
	s.Resize(9, 30)
	equal(t, s.Text(TextOptions{}), "$")
}

func TestViewerArrivingInsideALongStringSkipsIt(t *testing.T) {
	for opener, end := range map[string]string{"\x1b]52;c;": "\a", "\x1bPq": "\x1b\\"} {
		s, start := New(4, 10), "a"+opener+strings.Repeat("x", 2*maxStringBytes)
		equal(t, string(s.Feed([]byte(start)).Forward), start)
		viewer := fed(4, 10, string(s.Snapshot(true)))
		viewer.Feed(s.Feed([]byte("xxx" + end + "b")).Forward)
		equal(t, viewer.Text(TextOptions{}), "ab")
	}
}

func liveHeap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestEndlessInputTakesBoundedMemory(t *testing.T) {
	for start, filler := range map[string]string{
		"\x1b]0;": "x", "\x1bP": "x", "\x1b[": "9;", "\x1b": " ", "e": "\u0301",
		"": "\x1b[>1u\x1b[22t\x1b]2;a\a\x1b]2;b\a\x1b[99999999999999999999@",
	} {
		chunk := []byte(strings.Repeat(filler, 32<<10/len(filler)))
		before := liveHeap()
		s := fed(24, 80, start)
		for range 64 {
			s.Feed(chunk)
		}
		if grown := liveHeap() - before; grown > 1<<20 {
			t.Errorf("2 MiB of %q took %d bytes", filler, grown)
		}
		fmt.Fprint(s, "\x1bcok")
		equal(t, s.RowText(s.y), "ok")
	}
	rows, cols := New(65535, 65535).Size()
	equal(t, []int{rows, cols}, []int{MaxRows, MaxCols})
}

func colouredLog(lines int) []byte {
	var b []byte
	for i := range lines {
		b = fmt.Appendf(b, "\x1b[2m12:%02d:%02d.%03d\x1b[0m \x1b[1;3%dmINFO\x1b[0m \x1b[36mworker-%d\x1b[0m handled request %d for /api/items in %d ms\r\n",
			i/60%60, i%60, i%1000, i%6+1, i%16, i*7919, i%300)
	}
	return b
}

func TestAFullScrollbackIsSmallAndAllocatesNothing(t *testing.T) {
	log := colouredLog(ScrollbackLines + 500)
	before := liveHeap()
	s := New(24, 80)
	feed := func() {
		for chunk := range slices.Chunk(log, 4095) {
			s.Feed(chunk)
		}
	}
	feed()
	size := liveHeap() - before
	t.Logf("a full scrollback takes %d bytes", size)
	if size > 1200<<10 {
		t.Error("that is too much")
	}
	equal(t, testing.AllocsPerRun(3, feed), 0)
}

func BenchmarkFeed(b *testing.B) {
	for name, output := range map[string][]byte{
		"log":   colouredLog(20000),
		"build": []byte(strings.Repeat("\x1b[32m   Compiling\x1b[0m a package with a fairly ordinary name, version 1.2.3\r\n", 20000)),
		"wide":  []byte(strings.Repeat("東京の天気は晴れ │ café ✓ 🙂 done\r\n", 20000)),
		"vim":   recording(b, "testdata/vim.out"),
	} {
		b.Run(name, func(b *testing.B) {
			s := New(24, 80)
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				for chunk := range slices.Chunk(output, 4095) {
					s.Feed(chunk)
				}
			}
		})
	}
}

func TestScrollbackOfHeavyRowsIsCappedInBytes(t *testing.T) {
	s := fed(1, MaxCols, strings.Repeat("\x1b[38;2;1;2;3ma\x1b[48;2;4;5;6mb\x1b[m", MaxCols/2))
	var h history
	for range 3000 {
		h.push(s.line())
	}
	if h.bytes > maxHistoryBytes || h.count == 3000 || h.count < 1000 {
		t.Errorf("kept %d rows in %d bytes", h.count, h.bytes)
	}
}

// Write lets the tests print to a screen.
func (s *Screen) Write(p []byte) (int, error) {
	s.Feed(p)
	return len(p), nil
}
