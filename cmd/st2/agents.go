package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages/bus"
)

type agentsCmd struct {
	Path     string       `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	JSON     bool         `help:"Print JSON."`
	Enrich   bool         `help:"Add the unread count and the time of the last activity. Needs --json."`
	Status   bus.Presence `help:"Keep only agents with this presence." placeholder:"WORD"`
	State    fleet.State  `help:"Keep only agents in this state, such as needs-you." placeholder:"WORD"`
	Identity string       `xor:"select" help:"Select one agent by HOST.IDENTITY." placeholder:"HOST.IDENTITY"`
	ID       spec.AgentID `xor:"select" help:"Select one agent by its ID." placeholder:"ID"`
	busFlags
}

func (agentsCmd) Help() string { return "Example: st2 agents --state needs-you" }

func (c *agentsCmd) Run(g *globals) error {
	switch {
	case c.Enrich && !c.JSON:
		return usageError("--enrich needs --json")
	case c.Status != "" && !c.Status.Known():
		return usageError(fmt.Sprintf("no agent can have the status %q: use offline, available, busy, away, dnd or unknown", c.Status))
	case c.State != "" && !slices.Contains(fleet.States, c.State):
		return usageError(fmt.Sprintf("no agent can be in the state %q: use one of %s", c.State, fleet.States))
	case c.Path != "" && c.Root != "":
		return usageError("the catalog is named twice: drop --root or the other path")
	}
	d, err := openRoot(g, c.Path+c.Root, c.host())
	if err != nil {
		return err
	}
	agents, err := d.Select(context.Background(), c.Identity, c.ID)
	if err != nil {
		return err
	}
	q := fleet.Query{Mail: c.Enrich}
	if q.Catalog, err = d.Snapshot(); err != nil {
		return err
	}
	if c.Identity != "" || c.ID != "" {
		q.Only = agents
	}
	s := fleet.Read(d.Scope, q)
	s.Agents = slices.DeleteFunc(s.Agents, func(a *fleet.Agent) bool {
		return c.Status != "" && a.Status != c.Status || c.State != "" && a.State != c.State
	})
	if c.JSON {
		return printJSONList(s.Agents)
	}
	defer view.Supervision(os.Stderr, s)
	return printBuffered(func(out io.Writer) { view.Roster(out, s) })
}
