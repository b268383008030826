package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/catalog/starter"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/setup/worktree"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/shellword"
)

// MaxWorkers is the most that a team starts with.
const MaxWorkers = 100

// TeamRequest is a lead, which works in a checkout, and workers in worktrees of its repository.
type TeamRequest struct {
	// Checkout is any folder in it.
	Checkout string
	Harness  spec.Driver
	Model    string
	Workers  int
	Setup    Setup
	// MayTrust is asked once, before anything is made, if the harness would ask about any of the folders.
	MayTrust func(dirs []string) bool
}

// InitTeam writes a first catalog for the host that holds a team. After an error no worktree or declaration of it is left.
func (c Catalog) InitTeam(ctx context.Context, r TeamRequest) (made Initialized, err error) {
	made = Initialized{Catalog: c.Root}
	source, team, err := c.planTeam(ctx, r)
	if err != nil {
		return made, err
	}
	dirs := []string{team.Checkout}
	for _, worker := range team.Workers {
		dirs = append(dirs, worker.Dir)
	}
	untrusted := slices.DeleteFunc(dirs, func(dir string) bool {
		_, asks := setup.TrustStep(&spec.Agent{Driver: r.Harness, Workspace: spec.Literal(dir)}, c.Launch)
		return !asks
	})
	trust := len(untrusted) > 0 && r.MayTrust(untrusted)
	if ctx.Err() != nil {
		return made, context.Cause(ctx)
	}
	var trees []*worktree.Addition
	defer func() {
		notes, undone := settle(ctx, err, trees...)
		made.Notes, err = append(notes, made.Notes...), errors.Join(err, undone)
	}()
	for _, worker := range team.Workers {
		tree, err := c.addWorktree(ctx, source, worker.Name, r.Setup)
		if err != nil {
			return made, err
		}
		trees = append(trees, tree)
	}
	// Before the declarations, at which a running supervisor launches the agents.
	if setup.InstallHooks() {
		made.Notes = append(made.Notes, "installed st2's hooks")
	}
	if trust {
		if _, err := Pretrust(scope.NewScope(c.Root, c.Host), untrusted, []spec.Driver{r.Harness}); err != nil {
			return made, err
		}
		made.Notes = append(made.Notes, fmt.Sprintf("made %s trust the folders", r.Harness))
	}
	if made.Written, err = starter.Write(ctx, c.FS, c.Root, c.Host, os.LookupEnv, team); err != nil {
		return made, err
	}
	made.Notes = append(made.Notes, "the team may run st2's mail and job commands without asking; its other permissions are as you have set them")
	made.Notes = append(made.Notes, stillNeeded(r.Harness, "")...)
	if len(untrusted) > 0 && !trust {
		command := shellword.Join(append([]string{"st2", "pretrust", "--harness", string(r.Harness)}, untrusted...))
		made.Notes = append(made.Notes, fmt.Sprintf("still needed: %s  # else each agent waits at a trust dialog", command))
	}
	return made, nil
}

func (c Catalog) planTeam(ctx context.Context, r TeamRequest) (source worktree.Source, team starter.Team, err error) {
	if err := checkHarness(r.Harness); err != nil {
		return source, team, err
	} else if r.Workers < 1 || r.Workers > MaxWorkers {
		return source, team, Invalid(fmt.Sprintf("--workers takes a number from 1 to %d", MaxWorkers))
	}
	if source, err = worktree.Find(ctx, r.Checkout); err == nil && source.Dir == "" {
		err = fmt.Errorf("%s is in none of the repository's checkouts", r.Checkout)
	}
	if err != nil {
		return source, team, fmt.Errorf("a team needs a Git checkout to work in: %w", err)
	}
	team = starter.Team{Harness: r.Harness, Model: r.Model, Checkout: source.Dir, Branch: source.Branch()}
	for n := range r.Workers {
		name := spec.Identity(fmt.Sprintf("worker-%d", n+1))
		if source.Place(string(name)) == source.Dir {
			return source, team, fmt.Errorf("cannot put the lead in %s, which is the worktree of %s: run this in another checkout", source.Dir, name)
		}
		team.Workers = append(team.Workers, starter.Worker{Name: name, Dir: source.Place(string(name))})
	}
	return source, team, starter.Check(c.FS, c.Root, c.Host, os.LookupEnv, team)
}
