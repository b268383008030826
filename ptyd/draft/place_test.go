package draft

import (
	"testing"

	"github.com/st2/st2/ptyd/wire"
)

func TestWhereALineMayBeTyped(t *testing.T) {
	const editor, fullScreen, hidden = "\x1b[?2004h", "\x1b[?1049h", "\x1b[?25l"
	for _, c := range []struct {
		canonical bool
		want      wire.Draft
		screens   []string
	}{
		{true, wire.DraftClean, []string{
			"", "How are you?\r\n", "$ ", "> ", "me@box:~/a b$ ", "[me] ", "(gdb) ", "main? $ ", ">>> ",
			"How can I help?\r\n> ", "Delete it? [y/N]\r\n$ ", "~/answer> ", "You: ", "human: ", "Message: ", "🤖 ", "agent → ",
		}},
		{true, wire.DraftUnknown, []string{
			"Delete the work? [Y/n] ", "Delete the work (y/n)\r\n", "[y/N] ", "Overwrite? > ", "Name: ", "Branch [main] ", "#? ",
			"Press Enter to go on > ", "working...", "... ", "   ...> ", "quote> ", "Continuer ? ",
			"Delete it all? [y/N]\r\n> ", "1) yes\r\n2) no\r\nChoice> ", "Your answer > ",
			"Commit message: ", "User: ", "Delete it? → ", "⠋ ", "Wipe the disk ⚠ ",
		}},
		{false, wire.DraftClean, []string{
			editor + "➜  src git:(main) ", editor + "In [1]: ", fullScreen, fullScreen + "┃  Ask anything", fullScreen + hidden + "m1",
			hidden + "? for shortcuts",
		}},
		{false, wire.DraftUnknown, []string{
			editor + "Delete the work? [Y/n] ", editor + "Name: ", "? Pick one ", fullScreen + hidden, fullScreen + "Delete it? ",
			fullScreen + "\r\n~\r\n~\x1b[H", fullScreen + "text\r\n(END)", fullScreen + "text\r\n:",
			hidden + "Proceed\r\n ❯ 1. Yes\r\n   2. No\r\n", fullScreen + hidden + "<Yes>   <No>",
		}},
	} {
		for _, shown := range c.screens {
			r := newRig(shown)
			r.modes = View{Canonical: c.canonical, Echo: c.canonical}
			if got := r.state(); got != c.want {
				t.Errorf("%q is %s", shown, got)
			}
			if r.Clear(r.view()); r.state() != wire.DraftClean {
				t.Errorf("the operator's word counts for nothing at %q", shown)
			}
		}
	}
}

func TestWhatOverflowsALine(t *testing.T) {
	for keys, want := range map[string]bool{"ab": false, "abc": true, "ab\rabcd\n": false, "a\x04abcd": false, "a\x7f\x7fé": false, "東": true} {
		if got := Overflows(2, 4, []byte(keys)); got != want {
			t.Errorf("%q: %v", keys, got)
		}
	}
}
