// Package setup is what a harness needs before its first start: installed hooks
// and a trusted workspace.
package setup

import (
	"errors"
	"os"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/internal/sys/version"
)

// Step is something that the operator has yet to do.
type Step struct{ Command, Why string }

// Pending lists what keeps a harness from starting unattended in workspace.
func Pending(d spec.Driver, workspace string) []Step {
	var steps []Step
	_, err := hooks.VerifyOwn(fsys.OS{}, scope.Hooks())
	if err != nil && !hooks.Upgradable(fsys.OS{}, scope.Hooks()) {
		steps = append(steps, Step{"st2 hooks install", "no harness is launched without verified hooks"})
	}
	if step, pending := trustStep(d, workspace, os.LookupEnv); pending {
		steps = append(steps, step)
	}
	return steps
}

// InstallHooks installs this binary's hooks if they are missing and that takes no authority.
func InstallHooks() (installed bool) {
	if _, err := hooks.VerifyOwn(fsys.OS{}, scope.Hooks()); !errors.Is(err, hooks.ErrNotInstalled) {
		return false
	}
	_, err := hooks.Install(fsys.OS{}, scope.Hooks(), version.Current(), hooks.UpgradeOnly)
	return err == nil // Else it is Pending.
}

// ReadyHooks upgrades the hooks for a launch that runs a driver, or says why it would find none.
func ReadyHooks(a *spec.Agent, launch spec.Launch) error {
	if launch.Task != spec.MainTask || a.Harness == nil && a.Deliver == "" {
		return nil
	}
	root, _ := launch.Env.Get(spec.EnvHooks)
	_, err := hooks.Ready(fsys.OS{}, root)
	return err
}

// TrustStep returns the step that makes an agent's harness trust its workspace, if it would ask.
func TrustStep(a *spec.Agent, c spec.Context) (Step, bool) {
	return trustStep(a.Driver, c.Workspace(a), envOf(a, c))
}

func trustStep(d spec.Driver, workspace string, env spec.Lookup) (Step, bool) {
	return Step{
		shellword.Join([]string{"st2", "pretrust", "--harness", string(d), workspace}),
		string(d) + " would wait at its trust dialog, which st2 never answers",
	}, workspace != "" && wouldAsk(d, workspace, env)
}
