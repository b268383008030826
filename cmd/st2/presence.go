package main

import (
	"fmt"
	"io"
	"time"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages/bus"
)

type statusCmd struct {
	subjectArg
	Set *bus.Presence `help:"Declare offline, available, busy, away or dnd. Only dnd holds mail, for 15 minutes." placeholder:"WORD"`
	busFlags
}

func (statusCmd) Help() string { return "Example: st2 status --set busy" }

func (c *statusCmd) Run(g *globals) error {
	d, m, err := c.declared(g, &c.busFlags)
	if err != nil {
		return err
	}
	if c.Set == nil {
		fmt.Println(fleet.Of(d.Directory, m.Agent).Status)
		return nil
	}
	if err := m.Box.SetPresence(*c.Set); err != nil {
		return err
	}
	delivery.Poke(d.Scope, m.ID) // Mail may have been waiting for dnd to end.
	fmt.Println("status:", *c.Set)
	return nil
}

type activityCmd struct {
	subjectArg
	Set   prose `xor:"set" help:"Say what the agent is doing." placeholder:"TEXT"`
	Plan  prose `xor:"plan" help:"Say what its plan is." placeholder:"TEXT"`
	Step  prose `xor:"step" help:"Say which step of the plan it is on." placeholder:"TEXT"`
	Clear bool  `xor:"set,plan,step" help:"Withdraw all three."`
	JSON  bool  `help:"Print JSON."`
	busFlags
}

func (activityCmd) Help() string {
	return "A field that is not given keeps its value.\n\nExample: st2 activity --set 'fixing the build' --plan 'release 2.1' --step '2 of 5'"
}

func (c *activityCmd) Run(g *globals) error {
	d, m, err := c.declared(g, &c.busFlags)
	switch {
	case err != nil:
	case c.Clear:
		err = m.Box.ClearActivity()
	case c.Set.given || c.Plan.given || c.Step.given:
		err = m.Box.UpdateActivity(func(a *bus.Activity) {
			a.Status, a.Plan, a.Step = c.Set.or(a.Status), c.Plan.or(a.Plan), c.Step.or(a.Step)
		})
	}
	if err != nil {
		return err
	}
	a := fleet.Of(d.Directory, m.Agent).Activity
	switch {
	case c.JSON:
		return printJSON(a)
	case a == nil:
		fmt.Println("no activity")
		return nil
	}
	updated := a.UpdatedAt.Time().UTC().Format(time.RFC3339)
	if a.Stale {
		updated += " (stale)"
	}
	return printBuffered(func(out io.Writer) {
		printLabelled(out, 9, labelled{"status", orEmpty(a.Status)}, labelled{"plan", orEmpty(a.Plan)},
			labelled{"step", orEmpty(a.Step)}, labelled{"updated", updated})
	})
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
