package harnesses

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/wire"
)

// paper is a recent terminal, black on white.
const paper screen.Traits = "\x1b[?0u\x1bP>|Paper 1.0\x1b\\\x1b[6;20;10t\x1b[?2026;2$y" +
	"\x1b]10;rgb:0000/0000/0000\a\x1b]11;rgb:ffff/ffff/ffff\a\x1b[?62;22c"

// A window is so large that nothing scrolls off, whatever st2 adds to the conversation.
const windowRows, windowCols = 100, 120

// window is such a terminal, with a program in it.
type window struct {
	mu     sync.Mutex
	screen *screen.Screen
}

func (r *rig) inWindow(cmd *exec.Cmd) *window {
	w := &window{screen: screen.New(windowRows, windowCols)}
	w.screen.SetTraits(paper)
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: windowRows, Cols: windowCols})
	r.check(err)
	r.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _ = cmd.Wait(), master.Close()
	})
	go func() {
		for buffer := make([]byte, 32<<10); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			w.mu.Lock()
			_, _ = master.Write(w.screen.Feed(buffer[:n]).Replies)
			w.mu.Unlock()
		}
	}()
	return w
}

func (w *window) snapshot() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return string(w.screen.Snapshot(false))
}

var (
	modeSequence = regexp.MustCompile(`\[(\?\d+[hl]|>[\d;]+[um]|\d q)`)
	fullColour   = regexp.MustCompile(`[34]8;(2;\d+;\d+;\d+|5;\d+)`)
	// Codex gives each conversation's title a colour of its own.
	titleColour = regexp.MustCompile(`· \x1b\[[\d;]+m` + firstPrompt)
)

// choices lists the modes and the colours in a snapshot.
func choices(snapshot string) []string {
	snapshot = titleColour.ReplaceAllString(snapshot, "")
	found := append(modeSequence.FindAllString(snapshot, -1), fullColour.FindAllString(snapshot, -1)...)
	slices.Sort(found)
	return slices.Compact(found)
}

func TestRealHarnessLooksAsInATerminalOfItsOwn(t *testing.T) {
	realPath(t)
	for _, h := range harnesses {
		t.Run(string(h.driver), func(t *testing.T) {
			if h.driver == spec.OMP { // Its logo is animated, and rests in colours that depend on the timing.
				h = h.writing(".omp/agent/config.yml", strings.Replace(ompConfig, "startup:\n", "startup:\n  quiet: true\n", 1))
			}
			offline := h.offline
			h.offline = func(r *rig) {
				offline(r)
				r.Env = append(r.Env, "TERM=xterm-256color", "COLORTERM=truecolor")
				// The operator has been in some session before.
				r.inWindow(r.Command("pty", "run", "cat"))
				r.await("that terminal is known", func() bool { return r.sessions().Root.Traits() != "" })
			}
			looksAsInATerminalOfItsOwn(start(t, h))
		})
	}
}

func (r *rig) sessions() client.Client { return client.New(filepath.Join(r.Catalog, "pty")) }

func looksAsInATerminalOfItsOwn(r *rig) {
	sessions := r.sessions()
	resizer, err := sessions.Dial(r.t.Context(), agentID)
	r.check(err)
	r.check(errors.Join(wire.Write(resizer, wire.Size{Rows: windowRows, Cols: windowCols}.Frame(wire.Attach)), resizer.Close()))
	session, err := sessions.Get(agentID)
	r.check(err)
	direct := r.Command("env", session.Args[slices.Index(session.Args, "--")+1:]...)
	direct.Dir = r.workspace
	own := r.inWindow(direct)
	same := func(how string, snapshot func() string) {
		var got, want []string
		defer func() { r.t.Logf("%s: %v\nin its own: %v", how, got, want) }()
		r.await("it looks the same "+how, func() bool {
			got, want = choices(snapshot()), choices(own.snapshot())
			return strings.Contains(own.snapshot(), firstPrompt) && len(want) > 0 && slices.Equal(got, want)
		})
	}
	same("unattended", func() string {
		conn, err := sessions.Dial(r.t.Context(), agentID)
		r.check(err)
		defer conn.Close()
		r.check(wire.Write(conn, wire.Frame{Type: wire.Peek, Payload: []byte{wire.PeekLive}}))
		for {
			f, err := conn.Frames.Next()
			if r.check(err); f.Type == wire.Screen {
				return string(f.Payload)
			}
		}
	})
	same("attached", r.inWindow(r.Command("st2", "attach", agentID)).snapshot)
}
