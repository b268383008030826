//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// patience bounds every wait.
const patience = 5 * time.Minute

// lab is the private folder and environment of one experiment. As in a test,
// a step that fails ends the experiment.
type lab struct {
	*session
	dir   string
	env   []string
	tasks *beacon
}

// abort unwinds an experiment.
type abort struct{ error }

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (l *lab) open() {
	l.dir = must(os.MkdirTemp(l.root, ""))
	l.env = []string{
		"PATH=" + l.path("bin") + ":" + l.Bin + ":" + os.Getenv("PATH"),
		"HOME=" + l.dir, "CATALOG=" + l.path("catalog"), "LANG=C.UTF-8", "TERM=xterm-256color",
	}
	for _, pair := range os.Environ() {
		if strings.HasPrefix(pair, "LC_") {
			l.env = append(l.env, pair)
		}
	}
	l.tasks = openBeacon(l.path("beacon"))
}

func (l *lab) close() {
	killDescendants()
	if l.tasks != nil {
		l.tasks.close()
	}
}

func (l *lab) path(parts ...string) string {
	return filepath.Join(l.dir, filepath.Join(parts...))
}

// write makes a file and its folders. A script is made executable.
func (l *lab) write(path, content string) string {
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	path = l.path(path)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(content), mode))
	return path
}

// process is a started program.
type process struct {
	argv  []string
	pid   int
	began time.Time
	done  <-chan exit
}

// startOn starts a program in a session of its own, out of Ctrl-C's reach.
func (l *lab) startOn(in, out, errs *os.File, argv ...string) process {
	check(context.Cause(l.ctx))
	argv = slices.Clone(argv)
	if argv[0] == "st2" || argv[0] == "pty" {
		argv[0] = filepath.Join(l.Bin, argv[0])
	}
	argv[0] = must(exec.LookPath(argv[0]))
	attr := &syscall.ProcAttr{Dir: l.dir, Env: l.env, Files: []uintptr{in.Fd(), out.Fd(), errs.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true}}
	began := time.Now()
	pid, done, err := l.children.start(argv, attr)
	check(err)
	return process{argv, pid, began, done}
}

// startTo sends a program's output to a file, and its errors to the lab's log.
func (l *lab) startTo(output string, argv ...string) process {
	in, out := must(os.Open(os.DevNull)), must(os.Create(output))
	defer in.Close()
	defer out.Close()
	errs := must(os.OpenFile(l.path("errors"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))
	defer errs.Close()
	return l.startOn(in, out, errs, argv...)
}

func (l *lab) start(argv ...string) process { return l.startTo(os.DevNull, argv...) }

func (l *lab) fail(format string, args ...any) {
	log, _ := os.ReadFile(l.path("errors"))
	check(fmt.Errorf("%s\n%s", fmt.Sprintf(format, args...), log[max(0, len(log)-2000):]))
}

// receive waits for one value, within the lab's patience.
func receive[T any](l *lab, from <-chan T, what string) (value T) {
	select {
	case value = <-from:
	case <-l.ctx.Done():
		check(context.Cause(l.ctx))
	case <-time.After(patience):
		l.fail("gave up waiting for %s", what)
	}
	return value
}

// wait returns when a program ended, which must be with success.
func (l *lab) wait(p process) time.Time {
	end := receive(l, p.done, p.argv[0])
	if end.status != 0 {
		l.fail("%q ended with wait status %#x", p.argv, int(end.status))
	}
	return end.at
}

// run returns how long a program takes.
func (l *lab) run(argv ...string) time.Duration {
	p := l.start(argv...)
	return l.wait(p).Sub(p.began)
}

func (l *lab) output(argv ...string) string {
	l.wait(l.startTo(l.path("output"), argv...))
	return strings.TrimSpace(string(must(os.ReadFile(l.path("output")))))
}

func (l *lab) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-l.ctx.Done():
		check(context.Cause(l.ctx))
	}
}

// trial is one timed step. It is told which round this is.
type trial func(round int) time.Duration

func (l *lab) command(argv ...string) trial {
	return func(int) time.Duration { return l.run(argv...) }
}

// medians takes the trials in turns, so that noise falls on all alike, until
// it has the rounds or has spent its time. It returns milliseconds.
func (l *lab) medians(rounds int, trials ...trial) []float64 {
	const fewest, enough = 3, 3 * time.Second
	samples, began := make([][]time.Duration, len(trials)), time.Now()
	for round := 0; round < pick(l.session, rounds, 1) && (round < fewest || time.Since(began) < enough); round++ {
		for i, try := range trials {
			samples[i] = append(samples[i], try(round))
		}
	}
	var medians []float64
	for _, taken := range samples {
		medians = append(medians, median(taken))
	}
	return medians
}

func median(taken []time.Duration) float64 {
	slices.Sort(taken)
	return ms(taken[len(taken)/2])
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// overhead lists the lab's processes that are not tasks.
func (l *lab) overhead() []int {
	return slices.DeleteFunc(descendants(), func(pid int) bool { return l.tasks.seen[pid] })
}

// idle watches processes that have nothing to do, and returns their share of
// a core in percent and their wake-ups in a second.
func (l *lab) idle(pids []int, window time.Duration) (percent, wakeUps float64) {
	before, began := activityOf(pids), time.Now()
	if before.wakeUps == 0 {
		check(errors.New("the kernel keeps no scheduler statistics for these processes"))
	}
	l.pause(pick(l.session, window, 50*time.Millisecond))
	after, seconds := activityOf(pids), time.Since(began).Seconds()
	return 100 * (after.cpu - before.cpu).Seconds() / seconds, float64(after.wakeUps-before.wakeUps) / seconds
}

// settle lets the work that follows a start die down. It also outlasts the
// second within which runit and s6 delay a restart.
func (l *lab) settle() { l.pause(pick(l.session, 1500*time.Millisecond, 0)) }

// installed reports whether a peer was chosen and can be run.
func (s *session) installed(peer, program string) bool {
	if !slices.Contains(s.Peers, peer) {
		return false
	}
	_, err := exec.LookPath(program)
	if err != nil {
		s.report.skip(peer)
	}
	return err == nil
}
