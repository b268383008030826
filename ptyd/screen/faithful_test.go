package screen

import (
	"fmt"
	"strings"
	"testing"
)

const whiteTerminal Traits = "\x1bP>|Paper 1.0\x1b\\\x1b[6;20;10t\x1b[?2026;0$y\x1b[?2027;3$y\x1b[?2031;2$y\x1b[?1007;1$y\x1bP1+r5463\x1b\\" +
	"\x1b_Gi=31;OK\x1b\\\x1b]11;rgb:ffff/ffff/ffff\a\x1b]4;1;rgb:aaaa/0000/0000\x1b\\\x1b[?64;4c"

func TestAnswersAreTheViewers(t *testing.T) {
	for query, reply := range map[string]string{
		"\x1b[?u\x1b[c":                      "\x1b[?64;4c",
		"\x1b[>q":                            "\x1bP>|Paper 1.0\x1b\\",
		"\x1b[14t\x1b[16t":                   "\x1b[4;80;100t\x1b[6;20;10t",
		"\x1b[?2026$p\x1b[?2027$p":           "\x1b[?2026;0$y\x1b[?2027;3$y",
		"\x1b[?2031h\x1b[?2031$p\x1b[?996n":  "\x1b[?2031;1$y\x1b[?997;2n",
		"\x1bP+q5463\x1b\\":                  "\x1bP1+r5463\x1b\\",
		"\x1b_Ga=q,i=7;AAAA\x1b\\":           "\x1b_Gi=7;OK\x1b\\",
		"\x1b]11;?\x1b\\\x1b]4;1;?\a":        "\x1b]11;rgb:ffff/ffff/ffff\x1b\\\x1b]4;1;rgb:aaaa/0000/0000\a",
		"\x1b]11;#102030\a\x1b]11;?\a":       "\x1b]11;rgb:1010/2020/3030\a",
		"\x1b]11;red\a\x1b]111\a\x1b]11;?\a": "\x1b]11;rgb:ffff/ffff/ffff\a",
	} {
		s := New(4, 10)
		s.SetTraits(whiteTerminal)
		equal(t, string(s.Feed([]byte(query)).Replies), reply)
	}
	s := fed(4, 10, "\x1b[?2031h")
	equal(t, s.SetTraits(whiteTerminal), "\x1b[?997;2n")
	equal(t, s.SetTraits(whiteTerminal), "")
	equal(t, s.SetTraits(whiteTerminal.With("\x1b]11;rgb:00/00/20\a")), "\x1b[?997;1n")
	equal(t, whiteTerminal.Restore(), "\x1b[?1007h")
	equal(t, string(s.Feed([]byte("a\x1b[?25;2048;1004hb")).Forward), "a\x1b[?25h\x1b[?1004hb")
}

func TestSettingsComeWithASnapshotAndCanBeUndone(t *testing.T) {
	program := fed(4, 10, "\x1b]11;#102030\a\x1b]4;1;red;2;blue\a\x1b]104;2\a\x1b]22;wait\a\x1b]9;4;1;50\a")
	var noted Settings
	noted.Note(program.Snapshot(true))
	equal(t, noted, Settings{"11": "#102030", "4;1": "red", "22": "wait", "9;4": "1;50"})
	equal(t, noted.Undo(), "\x1b]111\x1b\\\x1b]22;\x1b\\\x1b]104;1\x1b\\\x1b]9;4;0\x1b\\")
}

func TestLinksLastAsLongAsTheirText(t *testing.T) {
	linked := func(i int) string { return fmt.Sprintf("\x1b]8;;file:///%0200d\x1b\\n%d\x1b]8;;\x1b\\", i, i) }
	s := fed(4, 40, "\x1b]8;id=a;http://a/\x1b\\\x1b[1mbold\x1b[mplain\x1b]8;;\a after")
	equal(t, string(s.Snapshot(true)), "\x1b]8;id=a;http://a/\x1b\\\x1b[1mbold\x1b[0mplain\x1b]8;;\x1b\\ after\x1b[1;16H")
	const count = 4 * ScrollbackLines
	for i := range count {
		fmt.Fprint(s, "\r\n", linked(i))
	}
	s.Resize(5, 30)
	rows := strings.Split(string(s.Snapshot(true)), "\r\n")
	for i := 1; i < ScrollbackLines; i++ {
		if !strings.HasPrefix(rows[len(rows)-i], linked(count-i)) {
			t.Fatalf("line %d is %q", count-i, rows[len(rows)-i])
		}
	}
}

func TestABriefNarrowViewerLosesNoScrollback(t *testing.T) {
	s := fed(24, 100, string(colouredLog(ScrollbackLines+500)))
	all := TextOptions{Scrollback: true, Styled: true}
	before := s.Text(all)
	for i := range 300 {
		s.Resize(2+i*37%400, 2+i*53%150)
	}
	s.Resize(24, 100)
	if after := s.Text(all); after != before {
		t.Errorf("%d lines became %d", strings.Count(before, "\n"), strings.Count(after, "\n"))
	}
}

func TestOutputWithoutLineEndsIsBounded(t *testing.T) {
	s := fed(24, 80, strings.Repeat("x", 4*maxWrappedBytes))
	if h := s.history; h.bytes > maxWrappedBytes+blockBytes || h.rows < ScrollbackLines {
		t.Errorf("kept %d rows in %d bytes", h.rows, h.bytes)
	}
}

func BenchmarkResize(b *testing.B) {
	s := fed(50, 120, string(colouredLog(ScrollbackLines+500)))
	for i := 0; b.Loop(); i++ {
		s.Resize(40+i%2*10, 60+i%50)
	}
}

func TestKeysAreDecoded(t *testing.T) {
	backslash := Key{Code: '\\', Modifiers: Ctrl}
	for input, want := range map[string]Key{
		"\x1c": backslash, "\x1b[92;5u": backslash, "\x1b[1169::92;5u": backslash, "\x1b[92::60;5u": backslash,
		"\x1b[92;133:1u": backslash, "\x1b[27;5;92~": backslash, "\x1b[55:92;6u": backslash,
		"\x1b[92;5:3u": {Code: '\\', Modifiers: Ctrl, Aftermath: true}, "\x1b[35::92;5u": {Code: '#', Modifiers: Ctrl},
		"\x03": {Code: 'c', Modifiers: Ctrl},
	} {
		got, _ := DecodeKey([]byte(input))
		equal(t, got, want)
		equal(t, CutInput([]byte(input+"x")), len(input))
	}
}

func FuzzInput(f *testing.F) {
	f.Add([]byte(whiteTerminal))
	f.Add([]byte("\x1b[1169::92;5u\x1b[u\x1b]\a\x1b]11;\a\x1bP\x1b\\\x1b[6;t\x1b["))
	f.Fuzz(func(t *testing.T, input []byte) {
		for rest := input; len(rest) > 0; {
			n := max(CutInput(rest), 1)
			DecodeKey(rest[:n])
			rest = rest[n:]
		}
		s := fed(4, 10, "\x1b[?2031h")
		s.SetTraits(Traits(input))
		if out := s.Feed([]byte(Probe())); len(out.Replies) == 0 {
			t.Error("no answer")
		}
	})
}
