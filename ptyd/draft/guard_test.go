package draft

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/wire"
)

// rig is a guard beside a real screen, on a clock of its own.
type rig struct {
	Guard
	screen *screen.Screen
	now    time.Time
	modes  View
}

func newRig(prompt string) *rig {
	r := &rig{screen: screen.New(6, 40), now: time.Unix(1, 0)}
	r.screen.Feed([]byte(prompt))
	return r
}

func (r *rig) view() View {
	v := r.modes
	v.Row, _ = r.screen.Cursor()
	v.Left, v.Right = r.screen.CursorSplit()
	v.Above, v.Below = r.screen.RowText(v.Row-1), r.screen.RowText(v.Row+1)
	modes := r.screen.Modes()
	v.FullScreen, v.CursorHidden, v.BracketedPaste = modes.AltScreen, modes.CursorHidden, modes.BracketedPaste
	return v
}

func (r *rig) sight() Sight {
	return Sight{View: r.view(), Screen: r.screen.Text(screen.TextOptions{})}
}

func (r *rig) state() wire.Draft { return r.Verdict(r.view(), r.sight).Draft }

func (r *rig) press(keys string) { r.Input(r.now, []byte(keys), r.view()) }

func (r *rig) print(output string) {
	r.screen.Feed([]byte(output))
	r.Observe(r.now, r.view())
}

// settle lets a second pass, waking the guard only when it asks.
func (r *rig) settle() wire.Draft {
	end := r.now.Add(time.Second)
	for due := r.Deadline(); !due.IsZero() && due.Before(end); due = r.Deadline() {
		r.now = due
		r.Observe(r.now, r.view())
	}
	r.now = end
	return r.state()
}

func TestGuard(t *testing.T) {
	const clean, present, unknown = wire.DraftClean, wire.DraftPresent, wire.DraftUnknown
	const erase = "\b\x1b[K"
	// Each step is keys, the program's answer, and the state once all is still.
	type step struct {
		keys, output string
		want         wire.Draft
	}
	for _, c := range []struct {
		name, prompt string
		steps        []step
	}{
		{"submitted", "$ ", []step{{"ls", "ls", present}, {"\r", "\r\nfile\r\n$ ", clean}}},
		{"submitted to a blank row", "", []step{{"hi", "hi", present}, {"\r", "\r\n", clean}}},
		{"submitted by a line feed", "$ ", []step{{"ls\n", "ls\r\n", unknown}, {"", "$ ", clean}}},
		{"submitted under a hint", "› ", []step{{"hi", "hi", present}, {"\r", "\r› Ask anything\r› ", clean}}},
		{"the prompt comes late", "$ ", []step{{"make\r", "make\r\nworking...", unknown}, {"", "\r\n$ ", clean}}},
		{"an odd prompt is learnt", "$ ", []step{{"x\r", "x\r\ndb: ", unknown}, {"y", "y", present}, {"\r", "\r\ndb: ", clean}}},
		{"typing on after Return", "$ ", []step{{"ls\rpw", "ls\r\n$ ", present}}},
		{"Return picks a completion", "> ", []step{{"@a", "@a", present}, {"\r", ".html <b>", unknown}}},
		{"erased", "$ ", []step{{"ab", "ab", present}, {"\x7f", erase, present}, {"\x7f", erase, clean}}},
		{"erased after the prompt moved", "> ", []step{{"a", "\rnews\r\n> a", present}, {"\x7f", erase, clean}}},
		{"scrolled away behind ssh", "1\r\n2\r\n3\r\n4\r\n5\r\n", []step{{"ab", "ab", present}, {"\x7f", "\b \b6\r\n", present}}},
		{"recalled and scrolled away", "1\r\n2\r\n3\r\n4\r\n5\r\n", []step{{"\x1b[A", "rm x", unknown}, {"", "6\r\n", unknown}}},
		{"cancelled", "$ ", []step{{"ab", "ab", present}, {"\x03", "^C\r\n$ ", clean}}},
		{"Ctrl-C at an empty prompt", "$ ", []step{{"\x03", "^C\r\n$ ", clean}}},
		{"never shown", "$ ", []step{{"ab", "", present}, {"\x1b[D", "\r\n$ ", present}}},
		{"a space is a draft", "$ ", []step{{" ", " ", present}, {"\x1b[C", "", present}}},
		{"a space behind the cursor", "$ ", []step{{" ", " ", present}, {"\x1b[D", "\b", present}, {"\x0b", "\x1b[K", clean}}},
		{"a space left by an erasure", "$ ", []step{{"a \x02", "a \b", present}, {"\x7f", erase, present}, {"\x03", "\r\n$ ", clean}}},
		{"a here-document under an odd prompt", "[me] ", []step{{"cat <<E\r", "\r\n> ", unknown}, {"a\r", "\r\n> ", unknown}, {"E\r", "\r\n[me] ", clean}}},
		{"a here-document with no prompt", "$ ", []step{{"cat <<E\r", "\r\n", unknown}, {"E\r", "\r\n$ ", clean}}},
		{"a quote under an odd second prompt", "$ ", []step{{"echo 'a\r", "\r\nmore: ", unknown}, {"b\r", "\r\nmore: ", unknown}}},
		{"an open block in Node", "> ", []step{{"{\r", "\r\n| ", unknown}, {"a\r", "\r\n| ", unknown}, {"}\r", "\r\n> ", clean}}},
		{"an open statement in psql", "db=# ", []step{{"select\r", "\r\ndb-# ", unknown}, {";\r", "\r\ndb=# ", clean}}},
		{"a question asked again", "Sure? ", []step{{"x\r", "x\r\nSure? ", unknown}}},
		{"a pager is left", "$ ", []step{{"less\r", "\r\n\x1b[?1049h:", unknown}, {"\x1b", "", unknown}, {"q", "\x1b[?1049l$ ", clean}}},
		{"typing on after a pager", "$ ", []step{{"less\r", "\r\n\x1b[?1049h:", unknown}, {"qa >", "\x1b[?1049l$ a >", present}}},
		{"cursor back at the start", "$ ", []step{{"ab", "ab", present}, {"\x01", "\b\b", present}}},
		{"typed again before the erasure shows", "$ ", []step{{"a", "a", present}, {"\x7fb", erase, present}}},
		{"history recalled", "$ ", []step{{"\x1b[A", "rm x", unknown}, {"\x1b[B", "\r$ \x1b[K", clean}}},
		{"Escape alone", "> ", []step{{"\x1b", "", unknown}, {"\r", "", clean}}},
		{"Escape answered at once", "> ", []step{{"\x1b", "\rInterrupted\r\n> ", clean}}},
		{"Escape waits for a far shell", "$ ", []step{{"make\r", "make\r\n", clean}, {"\x1b", "^[", unknown}, {"", "\r\n$ ", unknown}}},
		{"Ctrl-C stops work that shows", "> ", []step{{"go\r", "go\r\nworking", unknown}, {"\x1b[99;5u", "", unknown}, {"", "\r\n> ", clean}}},
		{"Ctrl-C stops a command", "$ ", []step{{"make\r", "make\r\n", clean}, {"\x03", "^C", unknown}, {"\x03", "\r\n$ ", clean}}},
		{"Escape at a known prompt", "> ", []step{{"go\r", "go\r\n> ", clean}, {"\x1b", "", unknown}}},
		{"Escape gives the line back", "> ", []step{{"go\r", "go\r\n", clean}, {"\x1b", "> go", unknown}}},
		{"Escape gives it back on the next row", "> ", []step{{"go\r", "go\r\n", clean}, {"\x1b", "\r\n  go\x1b[A\r> ", unknown}}},
		{"a line given back outlasts an erasure", "> ", []step{{"\x1b", "go", unknown}, {"x", "x", present}, {"\x7f", erase, present}}},
		{"Escape over text typed ahead", "> ", []step{{"go\r", "go\r\nworking", unknown}, {"ab\x1b", "\r\n> ", present}}},
		{"Alt with a bracket", "> ", []step{{"\x1b]abc", "", present}}},
		{"Return inside a paste", "> ", []step{{"\x1b[200~a\r", "a\r\n", present}, {"\x1b[201~", "", present}, {"\r", "\r\n> ", clean}}},
		{"Shift-Return", "> ", []step{{"a\x1b[13;2u", "a\r\n  ", present}, {"\x1b[13u", "\r\n> ", clean}}},
		{"Alt-Return", "> ", []step{{"a\x1b\r", "a\r\n  ", present}}},
		{"xterm's Shift-Return", "> ", []step{{"a\x1b[27;2;13~", "a\r\n  ", present}}},
		{"Ctrl-J in a composer", "> ", []step{{"a\n", "a\r\n  ", unknown}}},
		{"backslash and Return", "> ", []step{{"a\\\r", "a\r\n  ", present}}},
		{"an open quote", "$ ", []step{{"echo 'a\r", "echo 'a\r\n> ", unknown}, {"'\r", "'\r\na\r\n$ ", clean}}},
		{"an open loop", "$ ", []step{{"for i in 1; do\r", "\r\n> ", unknown}, {"ls\r", "\r\n> ", unknown}, {"done\r", "\r\n$ ", clean}}},
		{"an open pipe in zsh, given up", "% ", []step{{"ls |\r", "\r\npipe> ", unknown}, {"\x03", "\r\n% ", clean}}},
		{"an open block in Python", ">>> ", []step{{"if a:\r", "\r\n... ", unknown}, {" b\r", "\r\n... ", unknown}, {"\r", "\r\n>>> ", clean}}},
		{"a question before the first prompt", "Name: ", []step{{"a\r", "a\r\n> ", clean}}},
		{"a prompt that shows the folder", "~ > ", []step{{"cd a\r", "\r\na > ", clean}}},
		{"an apostrophe in prose", "> ", []step{{"don't\r", "don't\r\n> ", clean}}},
		{"an empty first line of two", "> ", []step{{"\x1b\rab", "\r\n  ab", present}, {"\x1b[A", "\x1b[1;3H", present}}},
		{"kitty text and releases", "> ", []step{{"\x1b[97u", "a", present}, {"\x1b[13;129u\x1b[13;1:3u", "\r\n> ", clean}}},
		{"a mouse does not spoil a Return", "$ ", []step{{"a\r\x1b[<35;1;1M", "a\r\n$ ", clean}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(c.prompt)
			for i, s := range c.steps {
				r.press(s.keys)
				r.print(s.output)
				if got := r.settle(); got != s.want {
					t.Fatalf("step %d: %s, want %s", i, got, s.want)
				}
			}
		})
	}
}

// The kernel does not draw its line again, so output can hide what is still in it.
func TestALineThatOutputHidesLastsUntilTheKernelHasErasedIt(t *testing.T) {
	for _, c := range []struct{ part, rest string }{
		{"ab\x7f", "\x7f"}, {"東京\x7f", "\x7f"}, {"rm -r x \x17", "\x17\x17"}, {"a\x1b[D", "\x15"}, {"a\x04", "\r"}, {"ab\x7f", "\x03"},
		{"\x1b[A", "\x15"}, {"\x1b[D\x7f", "\x7f\x7f"},
	} {
		r := newRig("> ")
		r.modes = View{Canonical: true, Echo: true}
		r.press(c.part)
		r.print("echo")
		r.print("\r\x1b[K> ")
		if got := r.settle(); got == wire.DraftClean {
			t.Errorf("clean after %q", c.part)
		}
		r.press(c.rest)
		if got := r.settle(); got != wire.DraftClean {
			t.Errorf("after %q and %q: %s", c.part, c.rest, got)
		}
	}
}

var notTyping = []string{
	"\x1b[I", "\x1b[O", "\x1b[<0;10;5M", "\x1b[<0;10;5m", "\x1b[M !\r", "\x1b[32;10;5M",
	"\x1b[12;40R", "\x1b[?62;22c", "\x1b[>0;276;0c", "\x1b[0n", "\x1b[?1u", "\x1b[?2026;2$y", "\x1b[8;24;80t", "\x1b[?997;1n",
	"\x1b]11;rgb:0000/0000/0000\x1b\\", "\x1b]10;rgb:f/f/f\a", "\x1bP>|kitty(0.3)\x1b\\", "\x1b_Gi=1;OK\x1b\\",
	"\x1b[97;1:3u", "\x1b[1;1:3A", "\x1b[57441;2u",
}

func TestFocusMouseAndRepliesAreNotTyping(t *testing.T) {
	for _, report := range notTyping {
		for cut := range len(report) {
			r := newRig("$ ")
			r.press(report[:cut])
			if cut > 0 && r.state() == wire.DraftClean {
				t.Errorf("clean in the middle of %q", report)
			}
			r.press(report[cut:])
			if got := r.state(); got != wire.DraftClean {
				t.Errorf("%q cut at %d: %s", report, cut, got)
			}
		}
	}
}

func TestARedrawInTwoWritesIsNotAnErasure(t *testing.T) {
	r := newRig("> ")
	r.press("abc")
	r.print("abc")
	r.press("\x7f")
	r.print("\r\x1b[K> ")
	r.now = r.now.Add(Settle / 2)
	r.print("ab")
	if got := r.settle(); got != wire.DraftPresent {
		t.Errorf("got %s", got)
	}
}

func TestALineHandedBackAfterTheEmptyPromptIsNotMissed(t *testing.T) {
	r := newRig("> ")
	r.press("go\r")
	r.print("go\r\nworking")
	r.press("\x03")
	r.print("\r\n> ")
	r.now = r.now.Add(settleInterrupt / 2)
	r.Observe(r.now, r.view())
	r.print("go")
	if got := r.settle(); got != wire.DraftUnknown {
		t.Errorf("got %s", got)
	}
}

func TestEscapeThatWaitsInTheKernelsLineIsNoInterrupt(t *testing.T) {
	r := newRig("$ ")
	r.modes = View{Canonical: true, Echo: true}
	r.press("make\r")
	r.print("make\r\n")
	r.press("\x1b")
	r.print("^[\r\n$ ")
	if got := r.settle(); got == wire.DraftClean {
		t.Error("clean with Escape typed ahead")
	}
}

func TestAnotherProgramsPromptContinuesNothing(t *testing.T) {
	r := newRig("$ ")
	r.press("node\r")
	r.modes.Foreground++
	r.print("node\r\n> ")
	if got := r.settle(); got != wire.DraftClean {
		t.Errorf("got %s", got)
	}
}

func TestWhatTheTerminalsModesDecide(t *testing.T) {
	for shown, want := range map[string]wire.Draft{
		"Password: ": wire.DraftUnknown, "Mot de passe : ": wire.DraftUnknown, "PIN ": wire.DraftUnknown,
		"Enter the token:\r\n": wire.DraftUnknown, "password> ": wire.DraftUnknown,
		"": wire.DraftClean, "ready\r\n": wire.DraftClean,
	} {
		r := newRig(shown)
		r.modes = View{Canonical: true}
		r.Clear(r.view())
		if got := r.settle(); got != want {
			t.Errorf("%q without echo is %s", shown, got)
		}
	}
	r := newRig("> ")
	r.modes = View{Unread: true}
	r.press("abc\r")
	if got := r.settle(); got != wire.DraftUnknown {
		t.Errorf("a Return that the program has not read leaves it %s", got)
	}
	r.modes = View{}
	if got := r.settle(); got != wire.DraftClean {
		t.Errorf("once it is read: %s", got)
	}
}

// A line editor that answers late, in any number of steps, is the oracle.
func TestNeverCleanWhileTheEditorHoldsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, line, pending := newRig("> "), "", []string{}
		keys := append([]string{"a", "b", " ", ">", "\x03", "\x1b[27u", "\x7f", "\x15", "\r", "\x1b[200~x\ry\x1b[201~", "\x1b[D"}, notTyping[:3]...)
		read := func() {
			key, before := pending[0], ""
			pending = pending[1:]
			switch {
			case key == "\x7f":
				line = line[:max(len(line)-1, 0)]
			case key == "\x15":
				line = ""
			case key == "\r", key == "\x03":
				line, before = "", "\r\n"
			case strings.HasPrefix(key, PasteStart):
				line += "xy"
			case len(key) == 1:
				line += key
			}
			r.modes.Unread = len(pending) > 0
			r.print(before + "\r\x1b[K> ")
			r.print(line[max(len(line)-30, 0):])
		}
		t.Repeat(map[string]func(*rapid.T){
			"press": func(t *rapid.T) {
				key := rapid.SampledFrom(keys).Draw(t, "key")
				pending, r.modes.Unread = append(pending, key), true
				r.press(key)
			},
			"read": func(*rapid.T) {
				if len(pending) > 0 {
					read()
				}
			},
			"wait": func(*rapid.T) { r.settle() },
			"": func(t *rapid.T) {
				if line != "" && r.state() == wire.DraftClean {
					t.Fatalf("clean with %q in the editor", line)
				}
			},
		})
		for len(pending) > 0 {
			read()
		}
		r.press("\r")
		r.print("\r\n> ")
		if got := r.settle(); got != wire.DraftClean {
			t.Fatalf("%s after a last Return", got)
		}
	})
}

// Input means the same however it is split.
func FuzzInput(f *testing.F) {
	for _, seed := range append(notTyping, "a\x1b[200~\r\x1b\x1b[201~\r", "\x1b\x1b[27;2;13~\x1bOM") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		whole, split := newRig("$ "), newRig("$ ")
		whole.press(input)
		for i := range len(input) {
			split.press(input[i : i+1])
		}
		if a, b := whole.settle(), split.settle(); a != b {
			t.Fatalf("%q is %s whole and %s in bytes", input, a, b)
		}
	})
}
