package terminals

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/wire"
)

const (
	rawCat = "stty raw -echo; echo ready; exec cat -v"
	// asker prints the file named ask whenever the file named go appears, and records its input.
	asker = `stty raw -echo; echo ready; (while :; do until rm go 2>/dev/null; do sleep 0.01; done; cat ask; done) & exec cat >> got`
	white = "\x1b]11;rgb:ffff/ffff/ffff\a"
)

// ask has the asker write queries, and requires exactly these replies.
func (r *rig) ask(queries, want string) {
	r.t.Helper()
	const last, lastReply = "\x1b[5n", "\x1b[0n"
	before := len(r.file("got"))
	r.Write("ask", queries+last)
	r.Write("go", "")
	r.until("the replies have come", func() bool { return strings.Contains(r.file("got")[before:], lastReply) })
	if got := r.file("got")[before:]; got != want+lastReply {
		r.t.Errorf("%q got %q, want %q", queries, got, want+lastReply)
	}
}

func (w *window) feed(output string) { w.look(func(s *screen.Screen) { s.Feed([]byte(output)) }) }

func (w *window) received() (all string) {
	w.look(func(*screen.Screen) { all = string(w.got) })
	return all
}

// attach returns once the holder has heard all that the window said about itself.
func (w *window) attach(id string) *exec.Cmd {
	cmd := w.run("attach", id)
	w.shows("ready")
	w.settle()
	return cmd
}

// settle waits until the asker has all that this window has sent.
func (w *window) settle() {
	before := w.r.file("got")
	w.press(".")
	w.r.until("the key arrives", func() bool { return strings.HasSuffix(w.r.file("got")[len(before):], ".") })
}

func TestEachQueryIsAnsweredOnceAndInOrderWithAnyNumberOfViewers(t *testing.T) {
	r := newRig(t)
	r.start("a", asker)
	r.shows("a", "ready")
	for range 3 {
		r.ask("\x1b[?u\x1b[c\x1b[?2004$p\x1b[18t", "\x1b[?0u\x1b[?62;22c\x1b[?2004;2$y\x1b[8;24;80t")
		r.window(24, 80).attach("a")
	}
}

func TestColoursAreTheLatestViewers(t *testing.T) {
	r := newRig(t)
	r.start("a", asker)
	r.window(24, 80).attach("a")
	r.ask("\x1b[?2031h\x1b]11;?\a", "\x1b]11;rgb:0000/0000/0000\a")
	w := r.window(24, 80)
	w.feed(white)
	attach := w.attach("a")
	if got := r.file("got"); !strings.HasSuffix(got, "\x1b[?997;2n.") {
		t.Errorf("a program that follows the theme got %q", got)
	}
	r.ask("\x1b]11;?\a", white)

	w.feed("\x1b]11;rgb:eeee/eeee/eeee\a")
	w.press("\x1b[?997;2n")
	r.until("the new theme is told", func() bool { return strings.Count(r.file("got"), "997") == 3 })
	w.press("\x1c")
	exitStatus(attach)
	r.ask("\x1b]11;?\a", "\x1b]11;rgb:eeee/eeee/eeee\a")

	const asksAtOnce = `stty raw -echo; printf '\033]11;?\a'; exec cat -v`
	r.start("unattended", asksAtOnce)
	r.shows("unattended", "rgb:eeee")
	w.feed(white)
	w.run("run", "--", "sh", "-c", asksAtOnce)
	w.shows("rgb:ffff")
}

func TestTheDetachKeyIsDecodedAndCanBeChanged(t *testing.T) {
	r := newRig(t)
	r.start("a", rawCat)
	detaches := func(keys string, first func(*window)) {
		w := r.window(24, 80)
		attach := w.run("attach", "a")
		w.shows("ready")
		first(w)
		w.press(keys)
		w.shows("[detached]")
		exitStatus(attach)
	}
	for _, keys := range []string{"\x1b[1169::92;5u", "\x1b[92::60;5u", "\x1b[92;133:1u\x1b[92;133:3u"} {
		detaches(keys, func(*window) {})
	}
	detaches("\x1c", func(w *window) {
		w.press("\x1b[200~a\x1cb\x1b[20")
		w.shows(`a^\b`)
		w.press("1~\x1b")
		w.shows("[201~^[")
	})
	r.Env = append(r.Env, "PTY_DETACH_KEY=ctrl+]")
	detaches("\x1b[93;5u", func(w *window) {
		w.press("x\x1cy")
		w.shows(`x^\y`)
	})
}

func TestWhatAProgramSetComesWithAnAttachAndGoesWithADetach(t *testing.T) {
	r := newRig(t)
	r.start("a", `printf '\033]2;inner\a\033]11;#102030\a\033]8;;http://a/\aready\033]8;;\a'; exec cat`)
	r.shows("a", "ready")
	w := r.window(24, 80)
	w.feed("\x1b]2;outer\a\x1b]4;1;#ff0000\a\x1b[?1007h")
	state := func(present bool, sequences ...string) {
		t.Helper()
		for _, sequence := range sequences {
			r.until(fmt.Sprintf("%q is there: %v", sequence, present), func() (holds bool) {
				w.look(func(s *screen.Screen) { holds = strings.Contains(string(s.Snapshot(false)), sequence) == present })
				return holds
			})
		}
	}
	w.run("attach", "a")
	state(true, "\x1b]8;;http://a/\x1b\\ready", "]11;#102030", "]2;inner")
	w.press("\x1c")
	w.shows("[detached]")
	state(false, "]11;")
	state(true, "]2;outer", "]4;1;#ff0000", "[?1007h")
}

func TestAStalledViewerStopsCountingUntilItAnswers(t *testing.T) {
	for name, stall := range map[string]func(*window, *exec.Cmd, bool){
		"its link is dead": func(w *window, _ *exec.Cmd, on bool) {
			if w.mute.Store(on); !on {
				w.press("\x1b[?62;22c")
			}
		},
		"its client is stopped": func(w *window, cmd *exec.Cmd, on bool) {
			w.r.check(cmd.Process.Signal(map[bool]syscall.Signal{true: syscall.SIGSTOP, false: syscall.SIGCONT}[on]))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.start("a", asker)
			sized := func(rows, cols int) {
				t.Helper()
				r.until(fmt.Sprint("the size is ", rows, cols), func() bool { s := r.stats("a").Terminal; return s.Rows == rows && s.Cols == cols })
			}
			small, big := r.window(20, 45), r.window(50, 200)
			attach := small.attach("a")
			big.attach("a")
			r.until("the small one is pinged", func() bool { return strings.Count(small.received(), screen.Roll) == 2 })
			sized(20, 45)
			stall(small, attach, true)
			r.until("typing frees the size", func() bool { big.press("x"); return r.stats("a").Terminal.Cols == 200 })
			big.settle()
			r.ask("meanwhile", "")
			stall(small, attach, false)
			sized(20, 45)
			small.shows("meanwhile")
			if got := r.file("got"); strings.Contains(got, "?62") {
				t.Errorf("the program got the answer to a ping: %q", got)
			}
		})
	}
}

func TestANarrowViewerCostsNoScrollback(t *testing.T) {
	r := newRig(t)
	r.start("a", `seq -f '%070.0f' 11000; echo ready; exec cat`)
	r.shows("a", "ready")
	history := func() string {
		text, err := r.Peek(r.ctx, "a", client.PeekOptions{Plain: true, Scrollback: true})
		r.check(err)
		return text
	}
	before := history()
	narrow := r.dial("a", wire.Size{Rows: 24, Cols: 20}.Frame(wire.Attach), wire.DefaultSize.Frame(wire.Resize))
	r.greeting(narrow.Frames)
	r.expect(narrow.Frames, wire.Geometry)
	if after := history(); after != before {
		t.Errorf("%d lines became %d", strings.Count(before, "\n"), strings.Count(after, "\n"))
	}
}

func TestAViewerScrollsBackAndCopiesInItsOwnTerminal(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("needs tmux")
	}
	r := newRig(t)
	long := strings.Repeat("0123456789", 15)
	r.start("a", "echo "+long+"; seq 100; echo ready; read x; seq 101 200; exec cat")
	r.shows("a", "ready")
	tmux := func(args ...string) string {
		return r.Run("tmux", append([]string{"-u", "-f", "/dev/null", "-S", filepath.Join(r.Dir, "tmux")}, args...)...)
	}
	copied := func() string { return strings.Join(strings.Fields(tmux("capture-pane", "-p", "-J", "-S", "-")), " ") }
	tmux("new-session", "-d", "-x", "60", "-y", "20", "pty attach a")
	r.until("it is drawn", func() bool { return strings.Contains(copied(), "ready") })
	tmux("send-keys", "Enter")
	want := long + " " + r.Run("seq", "-s", " ", "100") + "ready " + r.Run("seq", "-s", " ", "101", "200")
	r.until("all of it can be copied", func() bool { return strings.Contains(copied(), strings.Join(strings.Fields(want), " ")) })
}

func TestPicturesFollowTheScreenWithoutAttaching(t *testing.T) {
	r := newRig(t)
	r.start("a", `stty -echo; echo ready; read x; printf '\033[31mred'; read x`)
	r.shows("a", "ready")
	var seen []string
	r.check(r.Pictures(r.ctx, "a", 0, func(p client.Picture) {
		if text := strings.Join(p.Rows, "|"); !slices.Contains(seen, text) && p.Size == wire.DefaultSize {
			seen = append(seen, text)
			r.keys("a", "\r")
		}
	}))
	if s, _ := r.Get("a"); !slices.Equal(seen, []string{"ready", "ready|\x1b[31mred\x1b[0m"}) || s.LastAttachAt != "" {
		t.Errorf("saw %q; attached at %q", seen, s.LastAttachAt)
	}
}

func TestTheFirstAgentsGetTheColoursOfTheTerminalThatStartedThem(t *testing.T) {
	r := newRig(t)
	r.Write("asks", `stty raw -echo; printf '\033]11;?\a'; exec cat -v`)
	r.Write("cat/agents/lab/a/agent.kdl", fmt.Sprintf(`agent { argv "sh" %q; }`, filepath.Join(r.Dir, "asks")))
	r.Env = append(r.Env, "TERM=xterm-256color")
	w := r.window(24, 80)
	w.feed(white)
	exitStatus(w.start(r.Command("st2", "up", "--once", "--host", "lab")))
	r.shows("lab.a", "rgb:ffff")
}
