package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) {
	Main()
	if role := os.Getenv("PROC_TEST_ROLE"); role != "" {
		playParent(role, os.Args[1])
	}
	os.Exit(m.Run())
}

// playParent starts processes, prints their PIDs and waits to be killed.
func playParent(role, dir string) {
	var pids []any
	switch role {
	case "gates":
		for range 5 {
			pids = append(pids, must(Hold(Command{Argv: []string{"touch", "ran"}, Dir: dir}, nil)).ID.PID)
		}
	case "bound":
		pids = append(pids, must(Bind(sh("sleep 600 & sleep 600"))).ID.PID)
		must(Guard(ID{}, Command{Argv: []string{"touch", "torn-down"}, Dir: dir}))
	case "inherit":
		c := sh("ulimit -Sn; grep -E '^Sig(Ign|Blk)' /proc/self/status; test -e /proc/self/fd/7 || echo closed")
		c.Stdout = os.Stdout
		exited := make(chan Exit)
		must(Spawn(c, func(e Exit) { exited <- e }))
		os.Exit((<-exited).Code)
	}
	fmt.Println(pids...)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sh(script string) Command { return Command{Argv: []string{"sh", "-c", script}} }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func exists(path string) bool { _, err := os.Stat(path); return err == nil }

func emptied(id ID) func() bool { return func() bool { return !must(id.GroupRemains()) } }

func sleeper(t *testing.T, script string) (ID, <-chan Exit) {
	exited := make(chan Exit, 1)
	id := must(Spawn(sh(script), func(e Exit) { exited <- e }))
	t.Cleanup(func() { _ = id.SignalGroup(syscall.SIGKILL) })
	return id, exited
}

func eachGate(t *testing.T, test func(*testing.T, func(Command, func(Exit)) *Gate)) {
	t.Run("default", func(t *testing.T) {
		test(t, func(c Command, exited func(Exit)) *Gate { return must(Hold(c, exited)) })
	})
	t.Run("portable", func(t *testing.T) {
		test(t, func(c Command, exited func(Exit)) *Gate {
			return must(hold(must(c.resolve()), startPortableGate, exited))
		})
	})
}

func TestGateRunsExactlyTheCommandUnderItsKnownID(t *testing.T) {
	eachGate(t, func(t *testing.T, hold func(Command, func(Exit)) *Gate) {
		path := filepath.Join(t.TempDir(), "log")
		log := must(OpenLog(path))
		defer log.Close()
		exited := make(chan Exit)
		report := func(e Exit) { exited <- e }
		gate := hold(Command{Argv: []string{"env", "Z=$HOME $$"}, Env: []string{"B=\xff", "a.b=1"}, Stdout: log}, report)
		if err := gate.Open(); err != nil || <-exited != (Exit{Known: true}) {
			t.Fatal(err)
		}
		if got := string(must(os.ReadFile(path))); got != "B=\xff\na.b=1\nZ=$HOME $$\n" {
			t.Errorf("environment %q", got)
		}
		gate = hold(Command{Argv: []string{"sleep", "600"}}, report)
		if err := gate.Open(); err != nil {
			t.Fatal(err)
		}
		if must(Identify(gate.ID.PID)) != gate.ID || must(syscall.Getpgid(gate.ID.PID)) != gate.ID.PID {
			t.Error("it is not the leader that the gate named")
		}
		if err := gate.ID.SignalGroup(syscall.SIGTERM); err != nil || <-exited != (Exit{Known: true, Signal: 15}) {
			t.Error("wrong exit", err)
		}
	})
}

func TestGateFailuresAreNotExits(t *testing.T) {
	eachGate(t, func(t *testing.T, hold func(Command, func(Exit)) *Gate) {
		dir := t.TempDir()
		never := func(Exit) { t.Error("an exit was reported") }
		_ = os.WriteFile(dir+"/crlf", []byte("#!/nowhere/sh\r\n"), 0o755)
		broken := hold(Command{Argv: []string{"./crlf"}, Dir: dir}, never)
		if err := broken.Open(); !errors.Is(err, syscall.ENOENT) {
			t.Errorf("got %v", err)
		}
		touch := Command{Argv: []string{"touch", "ran"}, Dir: dir}
		abandoned, killed := hold(touch, never), hold(touch, never)
		abandoned.Abandon()
		_ = killed.ID.Signal(syscall.SIGKILL)
		for _, gate := range []*Gate{broken, abandoned, killed} {
			eventually(t, "reaped", func() bool { _, err := Identify(gate.ID.PID); return errors.Is(err, ErrGone) })
		}
		if killed.Open() == nil || exists(dir+"/ran") {
			t.Error("a closed gate ran its program")
		}
	})
	if _, err := Hold(Command{Argv: []string{"no-such-program"}}, nil); !errors.Is(err, ErrNoProgram) {
		t.Errorf("got %v", err)
	}
	if _, err := Hold(Command{Argv: []string{"true"}, Dir: "/no/such"}, nil); !errors.Is(err, ErrNoFolder) {
		t.Errorf("got %v", err)
	}
}

// killParent returns the processes that a parent had started when it was killed.
func killParent(t *testing.T, role, dir string) (ids []ID) {
	parent := exec.Command(os.Args[0], dir)
	parent.Env = append(os.Environ(), "PROC_TEST_ROLE="+role)
	must(parent.StdinPipe())
	out := must(parent.StdoutPipe())
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	for _, pid := range numbers(strings.Fields(must(bufio.NewReader(out).ReadString('\n')))) {
		ids = append(ids, must(Identify(pid)))
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	return ids
}

func TestGatesExitWhenTheirParentIsKilled(t *testing.T) {
	dir := t.TempDir()
	ids := killParent(t, "gates", dir)
	for _, id := range ids {
		eventually(t, "gate exits", func() bool { return must(id.Probe()) == Gone })
	}
	if len(ids) != 5 || exists(dir+"/ran") {
		t.Error("a gate ran its program", ids)
	}
}

func TestWaitingGateHoldsNoLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first, second := must(os.Create(path)), must(os.Open(path))
	defer second.Close()
	_ = syscall.Flock(int(first.Fd()), syscall.LOCK_EX)
	defer must(Hold(sh(":"), nil)).Abandon()
	_ = first.Close()
	eventually(t, "lock is free", func() bool { return syscall.Flock(int(second.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil })
}

func TestChildGetsOriginalLimitAndNothingElseOfOurs(t *testing.T) {
	if _, ok := fastGate(); !ok {
		t.Skip("needs Linux 5.9")
	}
	parent := exec.Command("sh", "-c", `ulimit -Sn 200; trap '' HUP INT TSTP; exec "$0" - 7</dev/null`, os.Args[0])
	parent.Env = append(os.Environ(), "PROC_TEST_ROLE=inherit")
	want := "200\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\nclosed\n"
	if got := string(must(parent.Output())); got != want {
		t.Errorf("got %q", got)
	}
}

func TestBoundGroupEndsWithAKilledParent(t *testing.T) {
	dir := t.TempDir()
	eventually(t, "group ends", emptied(killParent(t, "bound", dir)[0]))
	eventually(t, "teardown runs", func() bool { return exists(dir + "/torn-down") })
}

func TestBoundGroupEndsWithCloseOrItsLeader(t *testing.T) {
	b := must(Bind(sh("sleep 600 & sleep 600")))
	if err := b.Close(); err != nil || !emptied(b.ID)() || b.Wait().Signal != 15 {
		t.Error("the group outlived Close", err)
	}
	b = must(Bind(sh("sleep 600 & exit 3")))
	defer b.Close()
	if b.Wait().Code != 3 {
		t.Error(b.Wait())
	}
	eventually(t, "group ends", emptied(b.ID))
}

func TestReusedPIDIsNeverSignalled(t *testing.T) {
	id, exited := sleeper(t, "exec sleep 600")
	if age := time.Since(id.StartedAt()); age < -time.Second || age > patience {
		t.Errorf("started %s ago", age)
	}
	for old, want := range map[ID]Presence{{PID: id.PID, Start: id.Start - 1}: Reused, {Boot: "earlier", PID: id.PID, Start: id.Start}: Gone} {
		if must(old.Probe()) != want || errors.Join(old.Signal(syscall.SIGKILL), old.EndGroup(syscall.SIGKILL, 0)) != nil {
			t.Errorf("wrong answer about %v", old)
		}
	}
	if _ = id.Signal(syscall.SIGTERM); (<-exited).Signal != 15 {
		t.Error("the bystander was killed")
	}
}

func TestGroupOutlivesItsLeader(t *testing.T) {
	t.Setenv("MARK", "ours")
	id, exited := sleeper(t, "trap '' TERM; sleep 600 & exit")
	<-exited
	eventually(t, "mark is seen", func() bool { return id.GroupInherits([]string{"MARK=ours"}) })
	if emptied(id)() || id.GroupInherits([]string{"MARK=ours", "MARK=theirs"}) {
		t.Error("wrong members")
	}
	if err := id.EndGroup(syscall.SIGTERM, 10*time.Millisecond); err != nil || !emptied(id)() {
		t.Error("the group remains", err)
	}
}

func TestAWatcherThatLeavesIsForgottenAndTheOthersStillHear(t *testing.T) {
	stranger := exec.Command("cat")
	input := must(stranger.StdinPipe())
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	id, ended, w := must(Identify(stranger.Process.Pid)), make(chan bool), must(theWatcher())
	ctx, leave := context.WithCancel(t.Context())
	err := errors.Join(id.WatchUntil(ctx, func() { t.Error("a watcher that had left was called") }), id.Watch(func() { close(ended) }))
	if leave(); err != nil {
		t.Fatal(err)
	}
	for waiters := 2; waiters > 1; time.Sleep(time.Millisecond) {
		w.Lock()
		waiters = len(w.present[id].waiters)
		w.Unlock()
	}
	_ = input.Close()
	<-ended
	_ = stranger.Wait() // Only its end matters.
}

func TestReaperSharesTheProcessWithOSExec(t *testing.T) {
	stranger := exec.Command("sh", "-c", "read line; exit 7")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input := must(stranger.StdinPipe())
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	id, ended := must(Identify(stranger.Process.Pid)), make(chan bool)
	for range 2 { // While it runs, and as a zombie.
		if err := id.Watch(func() { ended <- true }); err != nil {
			t.Fatal(err)
		}
		_ = input.Close()
		<-ended
	}
	if must(id.Probe()) != Gone || !emptied(id)() {
		t.Error("a zombie counts as alive")
	}
	var all sync.WaitGroup
	for code := range 100 {
		all.Go(func() {
			exited := make(chan Exit)
			must(Spawn(sh("exit "+strconv.Itoa(code)), func(e Exit) { exited <- e }))
			if got := <-exited; got != (Exit{Known: true, Code: code}) {
				t.Errorf("got %v, want %d", got, code)
			}
		})
	}
	all.Wait()
	if _ = stranger.Wait(); stranger.ProcessState.ExitCode() != 7 {
		t.Error("its status was taken")
	}
}

func TestHelperTimeoutEndsItsGroup(t *testing.T) {
	result, err := Helper{Argv: sh("echo $$; sleep 600 & sleep 600").Argv, Stdin: make([]byte, 1<<20), Limit: 2 * time.Second}.Run(t.Context())
	if !errors.Is(err, ErrTimeout) || err.Error() != "timed out after 2.0s" {
		t.Errorf("got %v", err)
	}
	group := numbers(strings.Fields(result.Stdout.String()))[0]
	if left := must(scanGroups(func(g int) bool { return g == group }))[group]; len(left) > 0 {
		t.Error("left running:", left)
	}
}

func TestHelperKeepsTheTail(t *testing.T) {
	h := Helper{Argv: sh("cat; echo end; echo why >&2; exit 4").Argv, Stdin: make([]byte, 3<<20)}
	result, err := h.Run(t.Context())
	if out := result.Stdout; len(out.Bytes) != CaptureBytes || out.Dropped != 3<<20+4-CaptureBytes ||
		!strings.HasSuffix(out.String(), "end\n") || !strings.Contains(out.String(), "earlier bytes dropped") {
		t.Errorf("kept %d, dropped %d", len(out.Bytes), out.Dropped)
	}
	if err == nil || err.Error() != "exit status 4: why" {
		t.Errorf("got %v", err)
	}
	if result, _ = h.RunWholeStdout(t.Context()); len(result.Stdout.Bytes) != 3<<20+4 {
		t.Error("stdout is not whole")
	}
}

func TestHelperDoesNotWaitForADescendant(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	result := must(Helper{Argv: sh("sleep 600 & echo $!").Argv}.Run(ctx))
	if err := syscall.Kill(numbers(strings.Fields(result.Stdout.String()))[0], syscall.SIGKILL); err != nil {
		t.Error(err)
	}
}

func BenchmarkStart(b *testing.B) {
	l := must(Command{Argv: []string{"true"}}.resolve())
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			must(syscall.Wait4(must(l.forkExec()), nil, 0, nil))
		}
	})
	fast, _ := fastGate()
	for name, start := range map[string]gateStarter{"clone": fast, "portable": startPortableGate} {
		b.Run(name, func(b *testing.B) {
			if start == nil {
				b.Skip("needs Linux 5.9")
			}
			for exited := make(chan Exit); b.Loop(); <-exited {
				must(0, must(hold(l, start, func(e Exit) { exited <- e })).Open())
			}
		})
	}
}
