// Package eval tests st2 eval, and up, down and ls on a single-file spec.
package eval

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }

func TestTheExamplePassesAndFailsWhenAnAgentMisbehaves(t *testing.T) {
	h := testkit.NewHome(t)
	example := filepath.Join(testkit.Root(t), "examples", "evals", "relay")
	if out := h.Run("st2", "eval", example); !strings.HasSuffix(out, "SCORE: 4 PASS / 0 FAIL / 4 gating judges\nVERDICT: PASS\n") {
		t.Errorf("the example does not pass:\n%s", out)
	}
	h.Env = append(h.Env, "MISBEHAVE=1")
	out, err := h.Command("st2", "eval", example).CombinedOutput()
	for _, want := range []string{`[FAIL] the sum is right  (FAILED: result.json field "sum" is 55)`, "(judge replied FAIL)", "Error: VERDICT: FAIL"} {
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("error %v, and no %q in:\n%s", err, want, out)
		}
	}
	if left := h.Processes(); len(left) > 0 {
		t.Errorf("processes are left: %v", left)
	}
}

func TestAnEvalLeavesNothingHoweverItEnds(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			h := testkit.NewHome(t)
			h.Env = append(h.Env, "TMPDIR="+h.Dir)
			h.Write("spec/e.kdl", `
				agent "a" { command "exec sleep 1000"; ding; exec "x" { command "exec sleep 1000"; }; }
				eval {
					run "detach" { command #"""
						pty run -d --id stray -- sleep 1000
						setsid sleep 1000 &
						mkdir -p $HOME/sub/h/b; echo 'agent { host "h"; identity "b"; command "exec sleep 1000"; exec "y" { argv "sleep" "1000"; }; }' > $HOME/sub/h/b/agent.kdl
						PTY_ROOT=$HOME/other st2 up $HOME/sub --host h &
						"""#; }
					message { from "me"; to "a"; content "hello"; }
					max-timeout "200ms"
					judges { judge "hangs" { exec "touch $HOME/judging; sleep 1000"; }; }
				}`)
			cmd := h.Command("st2", "eval", "spec")
			cmd.Stderr = t.Output()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			testkit.Eventually(t, "the judge runs", func() bool {
				_, err := os.Stat(filepath.Join(h.Dir, "judging"))
				return err == nil
			})
			_ = cmd.Process.Signal(signal)
			if cmd.Wait() == nil {
				t.Error("an interrupted eval succeeded")
			}
			testkit.Eventually(t, "no process and no catalog is left", func() bool {
				catalogs, _ := filepath.Glob(filepath.Join(h.Dir, "st2e-*"))
				return len(h.Processes()) == 0 && len(catalogs) == 0
			})
		})
	}
}
