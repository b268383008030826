package web

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/st2/st2/internal/ops"
)

func TestPiecesSpellTheNextPage(t *testing.T) {
	lines := rapid.SliceOf(rapid.SampledFrom([]string{"", "a", "b", "c", "d"}))
	rapid.Check(t, func(t *rapid.T) {
		held, next := lines.Draw(t, "held"), lines.Draw(t, "next")
		var got []string
		for _, p := range pieces(held, next) {
			if got = append(got, held[p.From:p.From+p.Count]...); p.Count == 0 {
				got = append(got, p.Line)
			}
		}
		if !slices.Equal(got, next) {
			t.Fatalf("the pieces spell %q", got)
		}
	})
	if got := pieces([]string{"a", "b", "c", "d", "e"}, []string{"a", "b", "x", "d", "e"}); len(got) != 3 {
		t.Errorf("one changed line takes %v", got)
	}
}

func TestARowKeepsItsPens(t *testing.T) {
	got := runsOf("a \x1b[1;31mb✳\x1b[0m\x1b[38;5;214;48;2;1;2;3mc\x1b[0m世界e\u0301\x1b[7m \x1b[0m")
	want := []run{
		{Text: "a "}, {Text: "b✳", Class: "bold", Fg: "var(--ansi1)"}, {Text: "c", Fg: "#ffaf00", Bg: "#010203"},
		{Text: "世", Class: "wide"}, {Text: "界", Class: "wide"}, {Text: "e\u0301"}, {Text: " ", Fg: "var(--screen)", Bg: "var(--on-screen)"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPatchHidesNoCharacter(t *testing.T) {
	got := splitPatch([]string{"diff --git a/f b/f", "@@ -1 +1 @@", "-admin\r", "+ad\u200bmin\U000e0041\r"})[0].Lines[1:]
	if diff := cmp.Diff([]patchLine{{"deleted", "-admin"}, {"added", "+ad<U+200B>min<U+E0041>"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyATerminalGetsAQRCodeAndOnlyOfAPublicLink(t *testing.T) {
	for _, c := range []struct {
		url            string
		terminal, want bool
	}{{"https://lab.example/login/X", true, true}, {"https://lab.example/login/X", false, false}, {"http://127.0.0.1:1/login/X", true, false}} {
		var out strings.Builder
		WriteLink(&out, ops.LoginLink{URL: c.url}, c.terminal)
		if !strings.HasPrefix(out.String(), c.url+"\n") || strings.Contains(out.String(), "█▀▀▀▀▀█") != c.want {
			t.Errorf("%+v gives\n%s", c, &out)
		}
	}
}
