package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/mail/directory"
)

type nudgeCmd struct {
	Agent string `arg:"" optional:"" help:"The agent's address."`
	idFlag
	Failed bool          `help:"Nudge each agent on this host that is logged out, rate-limited or failed."`
	Pace   time.Duration `default:"3s" help:"The pause between two agents, so that they do not all call the provider at once."`
	hostFlag
}

func (*nudgeCmd) Help() string {
	return "Releases the mail held for an agent and makes it take a turn. " +
		"Use it after logging in again, or once a usage limit has passed.\n\nExample: st2 nudge --failed"
}

func (c *nudgeCmd) Run(g *globals) error {
	if c.Failed == (c.Agent != "" || c.ID != "") {
		return usageError("name one agent, or pass --failed")
	}
	d, err := (&busFlags{hostFlag: c.hostFlag}).open(g)
	if err != nil {
		return err
	}
	targets, err := c.targets(d)
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		fmt.Printf("no agent on host '%s' is logged out, rate-limited or failed\n", d.Scope.Host)
	}
	var failures []error
	for i, m := range targets {
		if i > 0 {
			time.Sleep(c.Pace)
		}
		if err := delivery.Nudge(d.Scope, m.ID); err != nil {
			failures = append(failures, err)
			continue
		}
		fmt.Println("nudged", m.Address)
	}
	return errors.Join(failures...)
}

func (c *nudgeCmd) targets(d mailSession) ([]directory.Mailbox, error) {
	if !c.Failed {
		m, err := d.mailbox(c.Agent, c.ID)
		return []directory.Mailbox{m}, err
	}
	snapshot, err := d.Snapshot()
	if err != nil {
		return nil, err
	}
	var targets []directory.Mailbox
	for _, a := range harness.Failed(d.Bus, snapshot.Fleet, d.Scope.Host) {
		targets = append(targets, d.Of(a))
	}
	return targets, nil
}
