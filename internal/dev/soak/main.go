//go:build linux

// Package soak keeps a real fleet under random abuse, and checks it from
// outside: by /proc, by the files on disk and by what the tasks themselves log.
//
// One binary plays three parts. The keeper adopts every orphan and ends what is
// left. Its child, in namespaces of its own, abuses and checks. The workers are
// the tasks that st2 runs.
package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type options struct {
	duration, tick   time.Duration
	seed             uint64
	agents, patience int
	bin, first       string
	sabotage         sabotage
	// The keeper passes these to its child.
	dir      string
	isolated bool
}

func parse(args []string) (o options) {
	f := flag.NewFlagSet("soak", flag.ExitOnError)
	f.DurationVar(&o.duration, "duration", 30*time.Minute, "how long the abuse lasts")
	f.Uint64Var(&o.seed, "seed", rand.Uint64N(1e6), "picks the abuse; the machine still picks the timing")
	f.IntVar(&o.agents, "agents", 100, "agents, of three tasks each")
	f.DurationVar(&o.tick, "tick", time.Second, "the pause between rounds of checking and abuse")
	f.IntVar(&o.patience, "patience", 120, "rounds, with a supervisor and a usable disk, that st2 has to put something right")
	f.StringVar(&o.bin, "bin", "bin", "the folder of st2 and pty")
	f.StringVar(&o.first, "first", "", "a folder of older binaries to start with and upgrade from")
	f.StringVar((*string)(&o.sabotage), "sabotage", "", fmt.Sprint("break a guarantee, to see the checker fail: one of ", sabotages))
	f.StringVar(&o.dir, "dir", "", "internal")
	f.BoolVar(&o.isolated, "isolated", false, "internal")
	_ = f.Parse(args)
	return o
}

// Main plays the part that the arguments name, and returns the exit status.
func Main() int {
	if len(os.Args) == 5 && os.Args[1] == workerArg {
		return work(os.Args[2], os.Args[3], temper(os.Args[4]))
	}
	o := parse(os.Args[1:])
	part := keep
	if o.dir != "" {
		part = run
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := part(ctx, o); err != nil {
		fmt.Println("FAIL:", err)
		return 1
	}
	return 0
}

// keep makes every process of the run a descendant of this one, however it detaches.
func keep(ctx context.Context, o options) error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot adopt orphans: %w", err)
	}
	dir, err := os.MkdirTemp("", "soak")
	if err != nil {
		return err
	}
	child, err := startChild(ctx, "-dir", dir, "-seed", fmt.Sprint(o.seed))
	if err != nil {
		return err
	}
	var status syscall.WaitStatus
	for pid := 0; pid != child; {
		pid, _ = syscall.Wait4(-1, &status, 0, nil)
	}
	for table := (procTable{root: os.Getpid()}); len(table.scan()) > 0; {
		for _, p := range table.known {
			p.signal(syscall.SIGKILL)
		}
		for pid, _ := syscall.Wait4(-1, nil, 0, nil); pid > 0; {
			pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		}
	}
	if ctx.Err() != nil {
		return errors.Join(errors.New("interrupted"), os.RemoveAll(dir))
	}
	if status != 0 {
		return fmt.Errorf("seed %d; the evidence is in %s", o.seed, dir)
	}
	return os.RemoveAll(dir)
}

// startChild prefers a user and a mount namespace, which confine the tmpfs and the inotify limits.
func startChild(ctx context.Context, args ...string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	command := func(more ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, self, append(append(args, more...), os.Args[1:]...)...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd
	}
	cmd := command("-isolated")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if cmd.Start() != nil {
		cmd = command()
		if err := cmd.Start(); err != nil {
			return 0, err
		}
	}
	return cmd.Process.Pid, nil
}
