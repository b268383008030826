package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages/bus"
)

type agentsCmd struct {
	Path     string       `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	JSON     bool         `help:"Print JSON."`
	Enrich   bool         `help:"Add the unread count and the time of the last activity. Needs --json."`
	Status   bus.Presence `help:"Keep only agents with this presence." placeholder:"WORD"`
	Identity string       `xor:"select" help:"Select one agent by HOST.IDENTITY." placeholder:"HOST.IDENTITY"`
	ID       spec.AgentID `xor:"select" help:"Select one agent by its ID." placeholder:"ID"`
	busFlags
}

func (agentsCmd) Help() string { return "Example: st2 agents --status available" }

func (c *agentsCmd) Run(g *globals) error {
	switch {
	case c.Enrich && !c.JSON:
		return usageError("--enrich needs --json")
	case c.Status != "" && !c.Status.Known():
		return usageError(fmt.Sprintf("no agent can have the status %q: use offline, available, busy, away, dnd or unknown", c.Status))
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
	rows := fleet.WithHosts(d.Bus, d.Scope, fleet.Rows(d.Bus, agents, fleet.Detail(c.Enrich))...)
	rows = slices.DeleteFunc(rows, func(r fleet.Row) bool { return c.Status != "" && r.Status != c.Status })
	fleet.MarkStuck(d.Scope, rows)
	if c.JSON {
		return printJSONList(rows)
	}
	return printBuffered(func(out io.Writer) {
		for _, row := range rows {
			fmt.Fprintln(out, strings.Join(rosterCells(row), "\t"))
		}
	})
}

func rosterCells(row fleet.Row) []string {
	observed := "-"
	if row.ObservedState != nil {
		observed = bus.OneLine(string(row.ObservedState.State))
	}
	cells := []string{row.Identity, string(row.Status), "obs:" + observed, "ctx:" + row.Context.Brief(), row.Agent.Name, row.Agent.Description}
	if string(row.Address) != string(row.Agent.Identity) {
		cells = append(cells, "address:"+string(row.Address))
	}
	if row.Host != nil {
		cells = append(cells, "host:"+row.Host.Describe(time.Now()))
	}
	switch desired := row.Agent.Desired; {
	case row.Stuck != nil:
		return append(cells, fmt.Sprintf("[stuck: %s]", row.Stuck))
	case desired.State == spec.Running:
		return cells
	case desired.Reason == "":
		return append(cells, fmt.Sprintf("[%s]", desired.State))
	default:
		return append(cells, fmt.Sprintf("[%s: %s]", desired.State, desired.Reason))
	}
}
