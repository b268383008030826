package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/st2/st2/messages"
)

const (
	continuePrompt = "You were restarted. Run the st2 boot ritual, then continue where you left off."
	// stopGrace is how long a harness whose driver has failed gets to exit.
	stopGrace = 5 * time.Second
)

// Run runs the harness until it exits, and returns how it did.
func Run(config Config, newDriver NewDriver) (syscall.WaitStatus, error) {
	// Caught rather than ignored, since a child would inherit the ignoring.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT)
	defer signal.Stop(signals)

	home, err := openHome(config)
	if err != nil {
		return 0, fmt.Errorf("cannot start the %s driver: %w", config.Harness, err)
	}
	defer home.close()

	if sig, stopped := home.awaitBudget(config, signals).(syscall.Signal); stopped {
		return syscall.WaitStatus(sig), nil
	}

	clean := config.start()
	memory := openMemory(home.dir, clean)
	if resumed := clean; clean.Prompt != "" && memory.resumable() {
		resumed.Resume, resumed.Prompt = memory.ID, continuePrompt
		if memory.Asleep {
			resumed.Prompt = ""
		}
		s := newSession(config, home, memory, newDriver)
		status, err := s.run(resumed, signals)
		if s.wasReady() || s.stopping || err == nil && status.ExitStatus() <= 0 {
			return status, s.end(status, err)
		}
		home.log.Printf("cannot resume %s (%s, %v): starting clean", resumed.Resume, describeExit(status), err)
	}
	s := newSession(config, home, memory, newDriver)
	status, err := s.run(clean, signals)
	return status, s.end(status, err)
}

func (c Config) start() Start {
	last := len(c.Argv) - 1
	switch {
	case c.Deliver != "" || last == 0:
	case c.Harness.PromptFlag() == "":
		return Start{Argv: slices.Clip(c.Argv[:last]), Prompt: c.Argv[last]}
	case c.Argv[last-1] == c.Harness.PromptFlag():
		return Start{Argv: slices.Clip(c.Argv[:last-1]), Prompt: c.Argv[last]}
	}
	return Start{Argv: slices.Clip(c.Argv)}
}

// run is one start of the harness, with everything that accompanies it.
func (s *Session) run(start Start, signals <-chan os.Signal) (syscall.WaitStatus, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer s.companions.Wait()
	defer cancel()
	if err := s.verifyHooks(); err != nil {
		return 0, err
	}
	if err := errors.Join(s.listen(ctx, socketName, s.serve), s.listen(ctx, answerSocketName, s.serveAnswer)); err != nil {
		return 0, err
	}
	start.Restored = s.Restore()
	command, err := s.driver.Launch(ctx, start)
	close(s.launched)
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(command.Argv[0], command.Argv[1:]...)
	if start.Resume != "" && cmd.Err == nil {
		s.countResume()
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(s.Environ(), command.Env...)
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", s.Harness, err)
	}
	s.began = time.Now()
	s.Go(func() error { return s.courier.Run(ctx) })
	s.Go(func() error { return s.driver.Watch(ctx) })
	return s.await(cmd, signals)
}

// Go runs a part of the driver, which must return when Launch's context ends.
// An error is a fault and stops the harness.
func (s *Session) Go(part func() error) {
	s.companions.Go(func() {
		if err := part(); err != nil {
			select {
			case s.broken <- err:
			default: // The first failure is the cause.
			}
		}
	})
}

func (s *Session) await(cmd *exec.Cmd, signals <-chan os.Signal) (syscall.WaitStatus, error) {
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	var failure error
	var stop <-chan time.Time
	next := syscall.SIGTERM
	for {
		select {
		case err := <-exited:
			if cmd.ProcessState == nil {
				return 0, err
			}
			if next == syscall.SIGTERM || s.stopping {
				failure = nil
			}
			return cmd.ProcessState.Sys().(syscall.WaitStatus), failure //nolint:forcetypeassert // So on every Unix.
		case sig := <-signals:
			// The terminal sends its own signals to the harness too.
			if sig == syscall.SIGTERM || sig == syscall.SIGHUP {
				s.stopping = true
				s.noteSleep()
				_ = cmd.Process.Signal(sig)
			}
		case err := <-s.broken:
			if failure == nil {
				// A reader also fails when its harness exits, so wait a moment.
				failure, stop = err, time.After(time.Second)
				s.Logf("%v", err)
			}
		case <-stop:
			_ = cmd.Process.Signal(next)
			next, stop = syscall.SIGKILL, time.After(stopGrace)
		}
	}
}

// end records the exit, and reports the driver's own failure. The harness's
// exit is the supervisor's to report.
func (s *Session) end(status syscall.WaitStatus, err error) error {
	if err != nil {
		fault := messages.DriverFailedKind
		if errors.Is(err, errHooks) {
			fault = messages.HooksUnverifiedKind
		}
		s.raise(fault, err.Error())
	}
	s.ended(describeExit(status), err)
	return err
}

func describeExit(status syscall.WaitStatus) string {
	if status.Signaled() {
		return fmt.Sprintf("signal %d", int(status.Signal()))
	}
	return fmt.Sprintf("exit %d", status.ExitStatus())
}
