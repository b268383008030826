package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages/bus"
)

// assembleCanonical takes the team from the temporary catalog's own declarations.
func (r *run) assembleCanonical(ctx context.Context) error {
	snapshot, err := catalog.Load(fsys.OS{}, r.root, r.Host)
	if err != nil {
		return err
	}
	launches := catalog.ProcessContext(r.root, snapshot.Settings)
	var problems []string
	for _, issue := range snapshot.Validate(fsys.OS{}, launches, catalog.Ordinary) {
		problems = append(problems, issue.String())
	}
	if r.busRoot != r.root || snapshot.Settings.CatalogPTYRoot(r.root, os.LookupEnv) != filepath.Join(r.root, catalog.PTYDir) {
		problems = append(problems, "the bus root and the PTY root must stay in the eval's catalog")
	}
	agents := snapshot.Fleet.OnHost(r.Host)
	if len(agents) == 0 {
		problems = append(problems, fmt.Sprintf("no agent is declared on host '%s'", r.Host))
	}
	for _, a := range agents {
		member := party{name: string(a.ID), agent: a, box: bus.Real().Agent(a.Source.Dir)}
		r.team.members = append(r.team.members, member)
		problems = append(problems, r.objections(member)...)
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	r.team.options = fixedOptions(r.root, r.Host, snapshot.Fleet, snapshot.Settings)
	_, rendered, err := daemon.Materialize(ctx, r.team.options.Scope, daemon.Selection{})
	if problems = append(rendered.Errors, rendered.Warnings...); len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	if err != nil {
		return err
	}
	return os.Setenv(directory.EnvRequester, r.spec.Message.From)
}

func (r *run) objections(member party) []string {
	a := member.agent
	var problems []string
	if a.Desired.State != spec.Running {
		problems = append(problems, fmt.Sprintf("agent '%s' is %s", a.ID, a.Desired.State))
	}
	if member.answersTo(r.spec.Message.From) {
		problems = append(problems, fmt.Sprintf("the requester '%s' is one of the agents", r.spec.Message.From))
	}
	for _, task := range a.Tasks {
		for _, name := range []string{spec.EnvCatalog, spec.EnvBusRoot, spec.EnvPTYRoot, directory.EnvRequester} {
			if _, declared := task.Env.Get(name); declared {
				problems = append(problems, fmt.Sprintf("task '%s' declares %s, which the eval sets", task.RuntimeID, name))
			}
		}
	}
	return problems
}
