package main

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view/why"
)

// subjectFlags name one local agent or task.
type subjectFlags struct {
	Ref string       `arg:"" optional:"" help:"An agent's address, or a task: a runtime ID or AGENT-ID.NAME."`
	ID  spec.AgentID `placeholder:"ID" help:"Select the agent by its ID."`
	hostFlag
}

func (f subjectFlags) find(g *globals) (fleet.Subject, error) {
	if (f.Ref == "") == (f.ID == "") {
		return fleet.Subject{}, usageError("name one agent or task, or pass --id; `st2 tasks` lists them")
	}
	scope, err := g.scope("", f.hostFlag)
	if err != nil {
		return fleet.Subject{}, err
	}
	return fleet.Find(scope, f.Ref, f.ID)
}

type whyCmd struct {
	subjectFlags
	jsonFlag
}

func (*whyCmd) Help() string {
	return `Says why an agent's tasks are in their state, with their recent launches and
exits, the restart budget left, held mail, and the command that would help.

Example: st2 why web`
}

func (c *whyCmd) Run(g *globals) error {
	subject, err := c.find(g)
	if err != nil {
		return err
	}
	var flags []string
	if g.Catalog != "" {
		flags = append(flags, "--catalog", subject.Scope.Catalog)
	}
	if c.Host != "" {
		flags = append(flags, "--host", string(c.Host))
	}
	ctx, stop := untilSignalled()
	defer stop()
	explanation, err := why.Why(ctx, subject, flags)
	return show(c.jsonFlag, explanation, err, why.Write)
}
