package terminals

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

func TestRacingCreatesStartOneProgram(t *testing.T) {
	r := newRig(t)
	var won atomic.Int32
	var all sync.WaitGroup
	for range 12 {
		all.Go(func() {
			if _, err := r.Create(r.ctx, r.options("a", "echo x >> started; echo up; exec cat")); err == nil {
				won.Add(1)
			} else if !errors.Is(err, store.ErrInUse) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	r.shows("a", "up")
	if won.Load() != 1 || r.file("started") != "x\n" {
		t.Errorf("%d creates won, and the program wrote %q", won.Load(), r.file("started"))
	}
}

// The sleeps choose the instant of death; no outcome depends on them.
func TestKilledLauncherLeavesNoDuplicateAndNoBlockedName(t *testing.T) {
	r := newRig(t)
	const sessions = 40
	for i := range sessions {
		id := "s" + strconv.Itoa(i)
		script := "echo x >> " + id + "; echo up; exec cat"
		launcher := r.Command("pty", "run", "-d", "--id", id, "--", "sh", "-c", script)
		r.check(launcher.Start())
		time.Sleep(time.Duration(i) * 200 * time.Microsecond)
		_ = launcher.Process.Kill()
		_ = launcher.Wait()
		if _, err := r.Create(r.ctx, r.options(id, script)); err != nil && !errors.Is(err, store.ErrInUse) {
			t.Fatal(err)
		}
	}
	for i := range sessions {
		id := "s" + strconv.Itoa(i)
		if r.shows(id, "up"); r.file(id) != "x\n" || r.status(id) != store.Running {
			t.Errorf("%s is %s and wrote %q", id, r.status(id), r.file(id))
		}
	}
}

func TestFailedCreatesAreTypedAndLeaveNothing(t *testing.T) {
	r := newRig(t)
	r.Write("orphan", "#!/no/such/interpreter\n")
	r.check(os.Chmod(filepath.Join(r.Dir, "orphan"), 0o755))
	fits := strings.Repeat("x", wire.MaxSocketPath-len(r.Root.Socket("")))
	for _, c := range []struct {
		want   store.Kind
		change func(*client.Options)
		says   string
	}{
		{store.ErrNoProgram, func(o *client.Options) { o.Program = "no-such-program" }, "Command not found: no-such-program"},
		{store.ErrNoProgram, func(o *client.Options) { o.Program = "./orphan" }, "interpreter"},
		{store.ErrNoFolder, func(o *client.Options) { o.Cwd = "/no/such" }, "Working directory does not exist: /no/such"},
		{store.ErrInvalid, func(o *client.Options) { o.ID = "../a" }, "session id"},
		{store.ErrPathTooLong, func(o *client.Options) { o.ID = fits + "x" }, r.Root.Socket(fits+"x") + ": its path has 105 bytes and the limit is 104"},
	} {
		o := r.options("a", "exec cat")
		c.change(&o)
		if _, err := r.Create(r.ctx, o); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %s saying %q", err, c.want, c.says)
		}
	}
	if left, _ := os.ReadDir(string(r.Root)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	r.until("no process is left", func() bool { return len(r.Processes()) == 0 })
	r.start(fits, "echo up; exec cat")
	r.shows(fits, "up")
}

func TestWrapperAndSpawnAreTheCallers(t *testing.T) {
	r := newRig(t)
	o := r.options("a", `echo "$1 [$GOMAXPROCS$GOGC$GODEBUG]"; exec cat`)
	o.Args = append(o.Args, "sh", "$HOME $$")
	o.Holder.Wrapper = []string{"sh", "-c", `echo noise; exec "$@"`, "sh"}
	var pid int
	o.Holder.Spawn = func(p client.Process) error {
		holder, err := os.StartProcess(p.Path, p.Argv, &os.ProcAttr{Env: p.Env, Files: []*os.File{p.Stdio, p.Stdio, p.Stdio}})
		if err == nil {
			pid = holder.Pid
			go holder.Wait() //nolint:errcheck // Only reaps.
		}
		return err
	}
	if s := r.create(o); s.PID != pid {
		t.Errorf("the holder is %d, but %d was spawned", s.PID, pid)
	}
	r.shows("a", "$HOME $$ []")
	o.ID, o.Holder.Wrapper = "b", []string{"sh", "-c", "echo no bus here >&2"}
	if _, err := r.Create(r.ctx, o); err == nil || !strings.Contains(err.Error(), "no bus here") {
		t.Errorf("a failed wrapper gave %v", err)
	}
}

func TestRestartKeepsBytesThatAreNotText(t *testing.T) {
	r := newRig(t)
	r.Run("pty", "run", "-d", "--id", "a", "--tag", "keep=true", "--env", "V=\xfe", "--", "sh", "-c", `printf %s "$0$V" >> out`, "\xff")
	r.until("it exits", func() bool { return r.status("a") == store.Exited })
	r.Env = append(r.Env, "PTY_SESSION=outer")
	r.Run("pty", "restart", "a")
	r.until("both runs wrote the same bytes", func() bool { return r.file("out") == "\xff\xfe\xff\xfe" })
}

func TestHolderKeepsNoneOfTheLaunchersDescriptorsOrIgnoredSignals(t *testing.T) {
	r := newRig(t)
	from, to, err := os.Pipe()
	r.check(err)
	defer from.Close()
	// Only signals 1 to 28 count: make leaves the C library's own, 32 and 33, ignored.
	launcher := r.Command("sh", "-c", `trap '' HUP INT TSTP; exec pty run -d --id a -- sh -c 'grep SigIgn /proc/self/status | cut -c1-7,18-; exec cat'`)
	launcher.Stdout, launcher.Stderr, launcher.ExtraFiles = to, to, []*os.File{to, nil, to}
	r.check(launcher.Run())
	r.check(to.Close())
	r.check(from.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(from)
	r.check(err)
	r.shows("a", "SigIgn:0000000")
}

func TestStopEmptiesTheGroupButSparesADaemon(t *testing.T) {
	r := newRig(t)
	o := r.options("a", `setsid sh -c 'echo $$ > daemon; exec sleep 600' & sh -c 'trap "" HUP; echo $$ > stubborn; exec sleep 600' & wait`)
	o.GraceMillis = 100
	s := r.create(o)
	daemon, stubborn := r.pidIn("daemon"), r.pidIn("stubborn")
	if err := r.Stop(r.ctx, "a", "another"); !errors.Is(err, store.ErrSuperseded) {
		t.Errorf("a stop of another generation gave %v", err)
	}
	r.check(r.Stop(r.ctx, "a", s.Generation))
	exit, err := r.Watch(r.ctx, "a", s.Generation)
	r.check(err)
	if exit != (client.Exit{Known: true, Code: 129}) || alive(stubborn) || !alive(daemon) || r.status("a") != store.Exited {
		t.Errorf("exit %v, stubborn alive %v, daemon alive %v, status %s", exit, alive(stubborn), alive(daemon), r.status("a"))
	}
	o.Replace = &s.Generation
	r.create(o)
}

func TestEndGroupEmptiesTheGroupAfterAnyExit(t *testing.T) {
	r := newRig(t)
	for id, endGroup := range map[string]bool{"ends": true, "leaves": false} {
		o := r.options(id, `trap "" HUP; sleep 600 & echo $! > `+id+`; exit 4`)
		o.EndGroup, o.GraceMillis = endGroup, 50
		exit, err := r.Watch(r.ctx, id, r.create(o).Generation)
		if survives := alive(r.pidIn(id)); err != nil || exit.Code != 4 || survives == endGroup {
			t.Errorf("%s: exit %v, %v, survivor %v", id, exit, err, survives)
		}
	}
}

func TestWatchSeesAHolderVanishAndIsNoClient(t *testing.T) {
	r := newRig(t)
	o := r.options("a", `trap "" HUP; echo $$ > child; exec sleep 600`)
	o.GraceMillis = 50
	s := r.create(o)
	child := r.pidIn("child")
	watch := r.dial("a", wire.Frame{Type: wire.Watch}, wire.Frame{Type: 200, Payload: []byte("from the future")}, wire.Frame{Type: wire.Status})
	r.expect(watch.Frames, wire.Status)
	if clients := r.stats("a").Clients; clients.Total != 0 {
		t.Errorf("clients: %+v", clients)
	}
	if _, err := r.dial("a", wire.Frame{Type: wire.Stop, Payload: []byte("another")}).Frames.Next(); !errors.Is(err, io.EOF) || r.status("a") != store.Running {
		t.Errorf("a stop of another generation gave %v and left it %s", err, r.status("a"))
	}
	time.AfterFunc(20*time.Millisecond, func() { _ = syscall.Kill(s.PID, syscall.SIGKILL) })
	exit, err := r.Watch(r.ctx, "a", s.Generation)
	r.check(err)
	if now, _ := r.Get("a"); exit.Known || now.Status != store.Vanished || now.PID != 0 || now.ChildPID != child || now.ChildStart == 0 {
		t.Errorf("exit %v, session %+v", exit, now)
	}
	r.Env = append(r.Env, "PTY_SESSION=outer")
	if r.Run("pty", "restart", "a"); alive(child) {
		t.Error("the old program runs beside the new one")
	}
}

func TestStatusIsNotFooled(t *testing.T) {
	r := newRig(t)
	bystander := r.Command("sleep", "600")
	r.check(bystander.Start())
	go bystander.Wait() //nolint:errcheck // Only reaps.
	pid := bystander.Process.Pid
	r.Write("r/reused.json", fmt.Sprintf(`{"generation":"g","daemonPid":%d,"protocol":1,"daemonStartToken":1}`, pid))
	r.Write("r/reused.pid", strconv.Itoa(pid))
	r.Write("r/lockfree.json", fmt.Sprintf(`{"generation":"g","daemonPid":%d}`, pid))
	r.Write("r/spoilt.json", `{"generation":`)
	r.Write("r/powercut.json", "")
	r.start("unlocked", "exec cat")
	r.check(os.Remove(filepath.Join(string(r.Root), "unlocked.pid")))
	for id, want := range map[string]store.Status{
		"reused": store.Vanished, "lockfree": store.Unknown, "spoilt": store.Unknown, "powercut": store.Vanished, "unlocked": store.Running,
	} {
		if got := r.status(id); got != want {
			t.Errorf("%s is %s, want %s", id, got, want)
		}
		if want != store.Running && r.Stop(r.ctx, id, "") == nil {
			t.Errorf("%s was stopped", id)
		}
		if err := r.Remove(r.ctx, id, ""); (err == nil) == (id == "lockfree" || id == "unlocked") {
			t.Errorf("removing %s gave %v", id, err)
		}
	}
	if !alive(pid) {
		t.Error("the bystander is dead")
	}
}

func TestAnExitedHolderLingersUnlessItsNameIsWanted(t *testing.T) {
	r := newRig(t)
	o := r.options("a", "echo bye; exit 7")
	o.Tags = nil
	began := time.Now()
	s := r.create(o)
	_, err := r.Watch(r.ctx, "a", s.Generation)
	r.check(err)
	// A stalled test may look too late, and then proves only the lingering.
	if now, _ := r.Get("a"); time.Since(began) < 500*time.Millisecond && (now.Status != store.Exited || now.PID != s.PID) {
		t.Errorf("just after the exit: %+v", now)
	}
	r.until("its files are gone", func() bool {
		left, _ := os.ReadDir(string(r.Root))
		return len(left) == 0
	})
	if time.Since(began) < 500*time.Millisecond {
		t.Error("it did not linger")
	}
	for range 20 {
		s = r.create(o)
		_, err = r.Watch(r.ctx, "a", s.Generation)
		r.check(err)
		o.Replace = &s.Generation
	}
	o.Args[1] = "exec cat"
	r.create(o)
	if err := r.Remove(r.ctx, "a", *o.Replace); !errors.Is(err, store.ErrSuperseded) || r.status("a") != store.Running {
		t.Errorf("removing the old generation gave %v and left the new one %s", err, r.status("a"))
	}
}

func TestConcurrentPatchesAndUnknownKeysSurviveTheExit(t *testing.T) {
	r := newRig(t)
	s := r.start("a", "read x")
	r.Write("r/a.json", strings.Replace(r.file("r/a.json"), "{", `{"future":[1],`, 1))
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			if _, _, err := r.PatchMetadata("a", client.Patch{Tags: map[string]*string{strconv.Itoa(i): new("x")}}); err != nil {
				t.Error(err)
			}
		})
	}
	r.keys("a", "\r")
	all.Wait()
	_, err := r.Watch(r.ctx, "a", s.Generation)
	r.check(err)
	if now, _ := r.Get("a"); len(now.Tags) != 21 || now.Status != store.Exited || !strings.Contains(r.file("r/a.json"), `"future":[1]`) {
		t.Errorf("record: %s", r.file("r/a.json"))
	}
}

func TestEventLogIsCutAndFollowedThrough(t *testing.T) {
	r := newRig(t)
	r.start("a", "exec cat")
	follower := r.Root.Follow("a")
	defer follower.Close()
	seen := len(follower.Next())
	for i := range 1100 {
		r.check(r.Emit("a", store.Event{Type: "user.n", Text: strconv.Itoa(i)}))
		if i%70 == 0 {
			seen += len(follower.Next())
		}
	}
	seen += len(follower.Next())
	if lines := strings.Count(r.file("r/a.events.jsonl"), "\n"); lines != 601 || seen != 1101 {
		t.Errorf("the log has %d lines, and %d were followed", lines, seen)
	}
}
