package drivers

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages/bus"
)

func TestArgumentsAndExitPassThrough(t *testing.T) {
	r := newRig(t, spec.Claude)
	declared := []string{"--model", "$HOME ${UNSET} $$", "", "a,b", "--", "--catalog", "line\nbreak"}
	for command, want := range map[string]string{"exit 0": "exit status 0", "exit 7": "exit status 7", "kill -9 $$": "signal: killed"} {
		argv := r.start(append(declared, "-a prompt")...)
		if !slices.Equal(argv[:len(declared)], declared) || argv[len(argv)-1] != "-a prompt" {
			t.Fatalf("the harness got %q", argv)
		}
		fmt.Fprintln(r.stdin, command)
		_ = r.driver.Wait()
		if got := r.driver.ProcessState.String(); got != want {
			t.Errorf("after %q the driver ended with %s", command, got)
		}
		r.awaitState(bus.HarnessEnded, bus.AskNone)
	}
}

func TestInterruptIsTheHarnesssAndTermIsPassedOn(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.start(firstPrompt)
	r.do("trap 'exit 9' TERM")
	r.check(r.driver.Process.Signal(syscall.SIGINT))
	r.do("true")
	r.check(r.driver.Process.Signal(syscall.SIGTERM))
	fmt.Fprintln(r.stdin, "sleep 600 & wait")
	if _ = r.driver.Wait(); r.driver.ProcessState.ExitCode() != 9 {
		t.Fatalf("the driver ended with %s", r.driver.ProcessState)
	}
}

func TestNoHarnessStartsWithoutVerifiedHooks(t *testing.T) {
	r := newRig(t, spec.Pi)
	r.check(os.RemoveAll(r.path("state", "st2", "hooks")))
	out, err := r.command("--", "pi", firstPrompt).CombinedOutput()
	if _, missing := os.Stat(r.path("argv")); err == nil || missing == nil {
		t.Fatal("pi was started")
	}
	r.contains(string(out), "st2 hooks install")
	r.contains(r.awaitFaults(1)[0].Body, "st2 hooks install")
}

func TestFailedRestoreIsNoColdStart(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.start(firstPrompt)
	cold := r.sessionStart("startup")
	r.awaitFaults(0)
	r.crash()

	r.check(os.MkdirAll(r.box.ContextPath(), 0o755))
	r.start(firstPrompt)
	r.contains(r.sessionStart("startup"), cold, "FAILED")
	r.contains(r.awaitFaults(1)[0].Subject, "restore-failed", "worker")
}
