package terminals

import (
	"errors"
	"io"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

func TestDetachAndExitRestoreTheOuterTerminal(t *testing.T) {
	r := newRig(t)
	r.start("a", `printf '\033[?1049h\033[?1002h\033[?1006h\033[?2004h\033[>1u\033[?25lpicture'; read x; exit 5`)
	w := r.window(24, 80)
	cooked, err := unix.IoctlGetTermios(int(w.slave.Fd()), unix.TCGETS)
	r.check(err)
	for _, c := range []struct {
		keys, says string
		status     int
	}{{"\x1c", "[detached]", 0}, {"\x1b[92;5u", "[detached]", 0}, {"\r", "[a exited with code 5]", 5}} {
		w.look(func(s *screen.Screen) { s.Feed([]byte(screen.Clear)) })
		attach := w.run("attach", "a")
		w.shows("picture")
		r.until("the program's modes are on", func() bool {
			m := w.modes()
			return m.AltScreen && m.SGRMouse && m.BracketedPaste && m.CursorHidden && len(m.KittyFlags) > 0
		})
		w.press(c.keys)
		if status := exitStatus(attach); status != c.status {
			t.Errorf("status %d after %q", status, c.keys)
		}
		w.shows(c.says)
		after, _ := unix.IoctlGetTermios(int(w.slave.Fd()), unix.TCGETS)
		if m := w.modes(); m.AltScreen || m.SGRMouse || m.BracketedPaste || m.CursorHidden || len(m.KittyFlags) > 0 || *after != *cooked {
			t.Errorf("after %q the modes are %+v and %+v", c.keys, m, after)
		}
	}
}

func TestTypeAheadArrivesAndTheDetachKeyTwiceIsSent(t *testing.T) {
	r := newRig(t)
	r.start("a", "stty raw -echo; echo ready; exec cat -v")
	r.shows("a", "ready")
	w := r.window(24, 80)
	w.press("ahead")
	w.shows("ahead")
	w.run("attach", "a")
	r.shows("a", "ahead")
	w.press("\x1c\x1c!")
	r.shows("a", `ahead^\!`)
}

func TestKeysThatFollowTheDetachKeyStayOutOfTheSession(t *testing.T) {
	r := newRig(t)
	r.start("a", "stty raw -echo; echo ready; exec cat -v")
	r.shows("a", "ready")
	w := r.window(24, 80)
	attach := w.run("attach", "a")
	w.shows("ready")
	w.press("half\x1cls\r")
	if status := exitStatus(attach); status != 0 {
		t.Fatalf("status %d", status)
	}
	r.shows("a", "half")
	r.keys("a", "!")
	r.shows("a", "!")
	if text := r.text("a"); !strings.Contains(text, "half!") {
		t.Errorf("the session shows %q", text)
	}
}

func TestWideCharactersSurviveSplitWritesAndAttach(t *testing.T) {
	r := newRig(t)
	r.start("a", `stty -echo; printf '東\344'; read x; printf '\272\254 ok 😀\n%79s界end' x; exec cat`)
	r.shows("a", "東")
	early := r.window(24, 80)
	early.run("attach", "a")
	early.shows("東")
	early.press("\r")
	r.shows("a", "end")
	want := "東京 ok 😀\n" + strings.Repeat(" ", 78) + "x\n界end"
	if got := r.Run("pty", "peek", "--plain", "a"); got != want+"\n" {
		t.Errorf("peek gave %q", got)
	}
	late := r.window(24, 80)
	late.run("attach", "a")
	early.shows(want)
	late.shows(want)
}

func TestSizeIsTheSmallestWritersAndStaysWhenAllLeave(t *testing.T) {
	r := newRig(t)
	big := r.window(50, 100)
	first := big.run("run", "--id", "a", "--", "sh", "-c", "stty size; while read x; do stty size; done")
	big.shows("50 100")
	reader := r.dial("a", wire.Frame{Type: wire.Peek}, wire.Size{Rows: 5, Cols: 5}.Frame(wire.Resize))
	r.greeting(reader.Frames)
	sizeless := r.dial("a", wire.Size{}.Frame(wire.Attach))
	if size, _ := r.greeting(sizeless.Frames); size != (wire.Size{Rows: 50, Cols: 100}) {
		t.Errorf("a size of 0 made it %v", size)
	}
	told := func(rows, cols uint16) {
		t.Helper()
		if size := r.expect(reader.Frames, wire.Geometry).Size(); size != (wire.Size{Rows: rows, Cols: cols}) {
			t.Fatalf("told %v, want %d by %d", size, rows, cols)
		}
	}
	flat := r.dial("a", wire.Size{Rows: 10, Cols: 200}.Frame(wire.Attach))
	told(10, 100)
	if clients := r.stats("a").Clients; clients != (wire.ClientStats{Total: 4, Attached: 3, ReadOnly: 1}) {
		t.Errorf("clients: %+v", clients)
	}
	r.check(flat.Close())
	told(50, 100)
	big.resize(30, 90)
	told(30, 90)
	r.check(first.Process.Signal(syscall.SIGTERM))
	exitStatus(first)
	r.keys("a", "\r")
	r.shows("a", "30 90")
}

func TestMachineStream(t *testing.T) {
	r := newRig(t)
	r.start("a", `printf '\033[31mred\033[0m\n'; read x; echo "got $x"; exit 9`)
	r.shows("a", "red")
	detaching := r.stream("a")
	r.greeting(detaching.frames)
	_, _ = detaching.stdin.WriteString("\x1c")
	if r.expect(detaching.frames, wire.Detach); exitStatus(detaching.Cmd) != 0 {
		t.Error("a detach is a failure")
	}
	s := r.stream("a")
	if size, picture := r.greeting(s.frames); size != wire.DefaultSize || !strings.Contains(picture, "\x1b[31mred") {
		t.Errorf("size %v, screen %q", size, picture)
	}
	_, _ = s.stdin.WriteString("this\r")
	r.check(s.stdin.Close())
	output, code := r.rest(s.frames)
	_, err := s.frames.Next()
	if status := exitStatus(s.Cmd); output != "this\r\ngot this\r\n" || code != 9 || status != 9 || !errors.Is(err, io.EOF) || s.stdout.Len()+s.stderr.Len() > 0 {
		t.Errorf("output %q, code %d, status %d, then %v; printed %q %q", output, code, status, err, &s.stdout, &s.stderr)
	}
	holder := r.start("b", "exec cat").PID
	cut := r.stream("b")
	r.greeting(cut.frames)
	if r.check(syscall.Kill(holder, syscall.SIGKILL)); exitStatus(cut.Cmd) != 1 {
		t.Error("a cut stream does not give status 1")
	}
}

func TestAStreamThatKeepsUpLosesAndRepeatsNothing(t *testing.T) {
	r := newRig(t)
	const lines = 600000
	r.start("a", "seq 1 3000; while [ ! -e go ]; do seq 1 3000; done; seq 3001 "+strconv.Itoa(lines))
	r.shows("a", "1")
	s := r.stream("a")
	_, picture := r.greeting(s.frames)
	r.Write("go", "")
	output, _ := r.rest(s.frames)
	// Joining the screen to the first output must give an unbroken count too.
	joined, head := screen.New(24, 80), min(len(output), 1000)
	head += strings.IndexByte(output[head:], '\n')
	joined.Feed([]byte(picture + output[:head]))
	last := 0
	for i, word := range append(joined.LastLines(1000), strings.Fields(output[head:])...) {
		n, _ := strconv.Atoi(word)
		if i > 0 && n != last+1 && (last != 3000 || n != 1) {
			t.Fatalf("%q follows %d", word, last)
		}
		last = n
	}
	if last != lines {
		t.Errorf("the output ends at %d", last)
	}
}

func TestAStuckViewerNeitherStallsTheProgramNorGrowsTheHolder(t *testing.T) {
	r := newRig(t)
	r.start("a", "read x; yes 0123456789012345678901234567890123456789 | head -c 30000000; echo finished; read x")
	person := r.dial("a", wire.DefaultSize.Frame(wire.Attach))
	machine := r.dial("a", wire.Frame{Type: wire.Attach, Payload: []byte{0, 24, 0, 80, wire.AttachMachine}})
	r.greeting(person.Frames)
	r.greeting(machine.Frames)
	r.keys("a", "\r")
	r.shows("a", "finished")
	if rss := r.stats("a").Daemon.Resources.RSSKB; rss > 20<<10 {
		t.Errorf("the holder has grown to %d KiB", rss)
	}
	for _, frames := range []*wire.Reader{person.Frames, machine.Frames} {
		f, err := frames.Next()
		for err == nil && f.Type == wire.Data {
			f, err = frames.Next()
		}
		if err != nil || f.Type != wire.Screen || !strings.Contains(string(f.Payload), "finished") {
			t.Errorf("caught up with frame %d %.80q, %v", f.Type, f.Payload, err)
		}
	}
}

func TestALargeInputArrivesWhole(t *testing.T) {
	r := newRig(t)
	input := strings.Repeat("0123456789abcdef", 1<<16)
	s := r.start("a", "stty raw -echo; echo ready; head -c 1048576 > got")
	r.shows("a", "ready")
	conn := r.dial("a", wire.Frame{Type: wire.Data, Payload: []byte(input[:900000])}, wire.Frame{Type: wire.Data, Payload: []byte(input[900000:])})
	r.check(conn.Close())
	if _, err := r.Watch(r.ctx, "a", s.Generation); err != nil || r.file("got") != input {
		t.Errorf("the program got %d bytes, %v", len(r.file("got")), err)
	}
}

func TestQueriesAreAnsweredAndNotForwarded(t *testing.T) {
	r := newRig(t)
	r.start("a", `stty raw -echo; echo ready; head -c 1 >/dev/null; printf '\033[3;7H\033[6n'; head -c 6 > got`)
	r.shows("a", "ready")
	viewer := r.dial("a", wire.DefaultSize.Frame(wire.Attach), wire.Frame{Type: wire.Data, Payload: []byte("x")})
	r.greeting(viewer.Frames)
	if output, _ := r.rest(viewer.Frames); output != "\x1b[3;7H" || r.file("got") != "\x1b[3;7R" {
		t.Errorf("the viewer got %q and the program %q", output, r.file("got"))
	}
}

func TestRandomFramesDoNotHarmTheHolder(t *testing.T) {
	r := newRig(t)
	r.start("a", "stty raw -echo; echo ready; exec cat > /dev/null")
	r.shows("a", "ready")
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var junk []byte
		for range random.IntN(20) {
			f := wire.Frame{Type: wire.Type(random.IntN(40)), Payload: make([]byte, random.IntN(7))}
			for i := range f.Payload {
				f.Payload[i] = byte(random.IntN(2) * random.IntN(256))
			}
			if f.Type != wire.Stop {
				junk = f.Append(junk)
			}
		}
		conn := r.dial("a")
		_, _ = conn.Write(append(junk, "\x00\xff\xff\xff\xff"[:random.IntN(6)]...))
		r.check(conn.Close())
	}
	r.until("every connection is gone", func() bool { return r.stats("a").Clients.Total == 0 })
	if r.status("a") != store.Running {
		t.Errorf("the session is %s", r.status("a"))
	}
}

// The same program runs straight in tmux, as the reference.
func TestFullScreenProgramsLookRightAfterDetachResizeAndReattach(t *testing.T) {
	for name, c := range map[string]struct{ command, keys, then string }{
		"vim":  {"vim -u NONE -n -R -i NONE --cmd 'syntax on' --cmd 'set number shortmess+=F' text.c", "40Gzt", "line 45"},
		"less": {"less -Ps: text.c", "40g", "line 45"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, program := range []string{"tmux", name} {
				if _, err := exec.LookPath(program); err != nil {
					t.Skip("needs " + program)
				}
			}
			r := newRig(t)
			var text strings.Builder
			for i := range 200 {
				text.WriteString("int x = 1; /* 東京 line " + strconv.Itoa(i+1) + " */\n")
			}
			r.Write("text.c", text.String())
			tmux := func(args ...string) string {
				return r.Run("tmux", append([]string{"-u", "-f", "/dev/null", "-S", filepath.Join(r.Dir, "tmux")}, args...)...)
			}
			pane := func(target string) string { return tmux("capture-pane", "-p", "-e", "-t", target) }
			open := func(target, rows, cols, command string) {
				tmux("new-session", "-d", "-s", target, "-x", cols, "-y", rows, command)
			}
			open("direct", "24", "80", c.command)
			open("first", "24", "80", "TERM=screen pty run --id a -- "+c.command)
			for _, target := range []string{"direct", "first"} {
				r.until(target+" is drawn", func() bool { return strings.Contains(pane(target), "line 9") })
				tmux("send-keys", "-t", target, "-l", c.keys)
				r.until(target+" has moved", func() bool { return strings.Contains(pane(target), c.then) })
			}
			same := func(target string) {
				t.Helper()
				r.until(target+" equals the reference", func() bool {
					return tmux("capture-pane", "-p", "-t", target) == tmux("capture-pane", "-p", "-t", "direct")
				})
			}
			tmux("send-keys", "-t", "first", `C-\`)
			r.until("it has detached", func() bool { return r.stats("a").Clients.Total == 0 })
			open("second", "24", "80", "pty attach a")
			same("second")
			tmux("kill-session", "-t", "second")
			tmux("resize-window", "-t", "direct", "-x", "100", "-y", "35")
			open("third", "35", "100", "pty attach a")
			same("third")
		})
	}
}
