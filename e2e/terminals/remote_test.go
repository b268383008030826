package terminals

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/ptyd/wire"
)

const reconnecting = "\r\n[reconnecting… — Ctrl-\\ or Ctrl-C to stop]\r\n"

// serve starts remote-serve, and a stand-in for fabric that leads to it.
func (r *rig) serve() *exec.Cmd {
	socket, fabric := filepath.Join(r.Dir, "remote.sock"), filepath.Join(r.Dir, "fabric")
	if r.file("fabric") == "" {
		r.Write("fabric.txt", "#!/bin/sh\necho \"$*\" >> dials\necho "+socket+"\n")
		r.Run("install", "fabric.txt", fabric) // Written here, it could be busy in a fork of ours.
		r.Env = append(r.Env, "PTY_FABRIC_BIN="+fabric)
	}
	server := r.Command("pty", "remote-serve", "--socket", socket)
	r.check(server.Start())
	r.until("the server listens", func() bool {
		conn, err := wire.Dial(r.ctx, socket)
		_ = conn.Close()
		return err == nil
	})
	if info, err := os.Stat(socket); err != nil || info.Mode().Perm() != 0o600 {
		r.t.Errorf("the socket is %v, %v", info, err)
	}
	return server
}

func TestRemoteStreamReconnects(t *testing.T) {
	r := newRig(t)
	r.start("a", "echo before; read x; echo meanwhile; read x; exit 6")
	server := r.serve()
	s := r.stream("--remote", "far", "a")
	r.greeting(s.frames)
	r.check(server.Process.Signal(syscall.SIGTERM))
	if status := exitStatus(server); status != 0 {
		t.Errorf("the server ended with %d", status)
	}
	r.until("two more dials have failed", func() bool { return strings.Count(r.file("dials"), "dial far pty-remote\n") >= 3 })
	r.keys("a", "\r")
	r.shows("a", "meanwhile")
	r.serve()
	for f, err := s.frames.Next(); f.Type != wire.Geometry; f, err = s.frames.Next() {
		r.check(err)
	}
	if picture := string(r.expect(s.frames, wire.Screen).Payload); !strings.Contains(picture, "meanwhile") {
		t.Errorf("the second screen is %q", picture)
	}
	_, _ = s.stdin.WriteString("\r")
	_, code := r.rest(s.frames)
	if status := exitStatus(s.Cmd); code != 6 || status != 6 || s.stderr.String() != reconnecting || s.stdout.Len() > 0 {
		t.Errorf("code %d, status %d, stderr %q, stdout %q", code, status, &s.stderr, &s.stdout)
	}
}

func TestReconnectingEnds(t *testing.T) {
	r := newRig(t)
	r.start("a", "echo up; exec cat")
	server := r.serve()
	w := r.window(24, 80)
	person := w.run("attach", "--remote", "far", "a")
	w.shows("up")
	refused := r.stream("--remote", "far", "a")
	r.Env = append(r.Env, "PTY_RECONNECT_MAX_ATTEMPTS=2")
	capped := r.stream("--remote", "far", "a")
	r.greeting(refused.frames)
	r.greeting(capped.frames)
	r.check(server.Process.Kill())
	exitStatus(server)

	w.shows(strings.TrimSpace(reconnecting))
	if w.press("\x03"); exitStatus(person) != 0 {
		t.Error("Ctrl-C is a failure")
	}
	if exitStatus(capped.Cmd) != 1 || !strings.Contains(capped.stderr.String(), "after 2 attempts") {
		t.Errorf("the capped client said %q", &capped.stderr)
	}
	r.check(r.Stop(r.ctx, "a", ""))
	r.until("it has ended", func() bool { return r.status("a").Dead() })
	r.serve()
	if exitStatus(refused.Cmd) != 1 || !strings.Contains(refused.stderr.String(), "not running") {
		t.Errorf("the refused client said %q", &refused.stderr)
	}
}

func TestServerLetsGoOfASessionWhenItsClientDrops(t *testing.T) {
	r := newRig(t)
	r.start("a", "exec cat")
	r.serve()
	s := r.stream("--remote", "far", "a")
	r.greeting(s.frames)
	r.check(s.Process.Kill())
	exitStatus(s.Cmd)
	r.until("the session has no client", func() bool { return r.stats("a").Clients.Total == 0 })
}
