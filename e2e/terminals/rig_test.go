// Package terminals tests the pty command, its holders and their client, on real processes.
package terminals

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	testkit.Scripts(t, nil)
}

// rig is a private root, reached both by command and through the client.
type rig struct {
	*testkit.Home
	client.Client
	t   *testing.T
	ctx context.Context
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	h := testkit.NewHome(t)
	root := filepath.Join(h.Dir, "r")
	h.Env = append(h.Env, "PTY_ROOT="+root)
	ctx, cancel := context.WithTimeout(t.Context(), 2*testkit.Patience)
	t.Cleanup(cancel)
	return &rig{Home: h, Client: client.New(root), t: t, ctx: ctx}
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) options(id, script string) client.Options {
	return client.Options{
		ID: id, Inherit: r.Env, Holder: client.Holder{Path: filepath.Join(testkit.Bin(r.t), "pty")},
		Definition: store.Definition{Program: "sh", Args: []string{"-c", script}, Cwd: r.Dir, Tags: map[string]string{"keep": "true"}},
	}
}

func (r *rig) create(o client.Options) store.Session {
	r.t.Helper()
	s, err := r.Create(r.ctx, o)
	r.check(err)
	return s
}

func (r *rig) start(id, script string) store.Session {
	r.t.Helper()
	return r.create(r.options(id, script))
}

func (r *rig) text(id string) string {
	text, _ := r.Peek(r.ctx, id, client.PeekOptions{Plain: true})
	return text
}

func (r *rig) shows(id, want string) {
	r.t.Helper()
	r.until(id+" shows "+want, func() bool { return strings.Contains(r.text(id), want) })
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	testkit.Eventually(r.t, what, holds)
}

func (r *rig) keys(id, keys string) {
	r.t.Helper()
	r.check(r.Send(r.ctx, id, 0, []byte(keys)))
}

func (r *rig) stats(id string) (s wire.Stats) {
	r.t.Helper()
	r.until(id+" answers", func() bool {
		var err error
		s, err = r.Stats(r.ctx, id)
		return err == nil
	})
	return s
}

func (r *rig) status(id string) store.Status {
	s, _ := r.Get(id)
	return s.Status
}

func (r *rig) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Dir, name))
	return string(data)
}

// pidIn waits for a script to write a PID to a file.
func (r *rig) pidIn(name string) (pid int) {
	r.t.Helper()
	r.until(name+" holds a PID", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(r.file(name)))
		return pid > 0
	})
	return pid
}

func (r *rig) dial(id string, frames ...wire.Frame) *client.Conn {
	r.t.Helper()
	conn, err := r.Dial(r.ctx, id)
	r.check(err)
	r.t.Cleanup(func() { _ = conn.Close() })
	r.check(conn.SetDeadline(time.Now().Add(testkit.Patience)))
	r.check(wire.Write(conn, frames...))
	return conn
}

func (r *rig) expect(from *wire.Reader, want wire.Type) wire.Frame {
	r.t.Helper()
	f, err := from.Next()
	if err != nil || f.Type != want {
		r.t.Fatalf("got frame %d %.80q, %v; want frame %d", f.Type, f.Payload, err, want)
	}
	return f
}

func alive(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func exitStatus(cmd *exec.Cmd) int {
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

// window is a person's terminal.
type window struct {
	r             *rig
	master, slave *os.File
	mu            sync.Mutex
	screen        *screen.Screen
	got           []byte
	// mute keeps its replies from arriving, as a dead link does.
	mute atomic.Bool
}

func (r *rig) window(rows, cols int) *window {
	master, slave, err := pty.Open()
	r.check(err)
	w := &window{r: r, master: master, slave: slave, screen: screen.New(rows, cols)}
	w.resize(rows, cols)
	r.t.Cleanup(func() { _, _ = slave.Close(), master.Close() })
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			var replies []byte
			w.look(func(s *screen.Screen) {
				replies, w.got = bytes.Clone(s.Feed(buffer[:n]).Replies), append(w.got, buffer[:n]...)
			})
			if !w.mute.Load() {
				_, _ = master.Write(replies)
			}
		}
	}()
	return w
}

func (w *window) look(at func(*screen.Screen)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	at(w.screen)
}

func (w *window) resize(rows, cols int) {
	w.r.check(pty.Setsize(w.slave, &pty.Winsize{Rows: uint16(rows), Cols: uint16(cols)}))
}

func (w *window) run(args ...string) *exec.Cmd {
	return w.start(w.r.Command("pty", args...))
}

func (w *window) start(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = w.slave, w.slave, w.slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	w.r.check(cmd.Start())
	return cmd
}

func (w *window) press(keys string) {
	_, err := w.master.WriteString(keys)
	w.r.check(err)
}

func (w *window) text() (text string) {
	w.look(func(s *screen.Screen) { text = s.Text(screen.TextOptions{}) })
	return text
}

func (w *window) modes() (modes screen.Modes) {
	w.look(func(s *screen.Screen) { modes = s.Modes() })
	return modes
}

func (w *window) shows(want string) {
	w.r.t.Helper()
	w.r.until("the window shows "+want, func() bool { return strings.Contains(w.text(), want) })
}

// stream is a running `pty attach --attach-stream-fd-v1 3`.
type stream struct {
	*exec.Cmd
	frames         *wire.Reader
	stdin          *os.File
	stdout, stderr strings.Builder
}

func (r *rig) stream(args ...string) *stream {
	from, to, err := os.Pipe()
	r.check(err)
	defer to.Close()
	r.check(from.SetDeadline(time.Now().Add(testkit.Patience)))
	stdin, keys, err := os.Pipe()
	r.check(err)
	defer stdin.Close()
	r.t.Cleanup(func() { _, _ = from.Close(), keys.Close() })
	s := &stream{Cmd: r.Command("pty", append([]string{"attach", "--attach-stream-fd-v1", "3"}, args...)...), frames: wire.NewReader(from), stdin: keys}
	s.Stdin, s.Stdout, s.Stderr, s.ExtraFiles = stdin, &s.stdout, &s.stderr, []*os.File{to}
	r.check(s.Start())
	return s
}

// greeting requires the two opening frames, and returns the size and the screen.
func (r *rig) greeting(from *wire.Reader) (wire.Size, string) {
	r.t.Helper()
	size := r.expect(from, wire.Geometry).Size()
	return size, string(r.expect(from, wire.Screen).Payload)
}

// rest requires output and then the exit, and returns both.
func (r *rig) rest(from *wire.Reader) (string, int) {
	r.t.Helper()
	var output []byte
	for {
		f, err := from.Next()
		r.check(err)
		if f.Type == wire.Exit {
			code, _ := f.ExitCode()
			return string(output), code
		}
		if f.Type != wire.Data {
			r.t.Fatalf("got frame %d after %d bytes of output", f.Type, len(output))
		}
		output = append(output, f.Payload...)
	}
}
