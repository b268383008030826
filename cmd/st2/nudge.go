package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/st2/st2/internal/ops"
)

type nudgeCmd struct {
	Agent string `arg:"" optional:"" help:"The agent's address."`
	idFlag
	Failed bool          `help:"Nudge each agent on this host that is logged out, rate-limited or failed."`
	Pace   time.Duration `default:"3s" help:"The pause between two agents, so that they do not all call the provider at once."`
	jsonFlag
	hostFlag
}

func (*nudgeCmd) Help() string {
	return "Releases the mail held for an agent and makes it take a turn. " +
		"Use it after logging in again, or once a usage limit has passed.\n\nExample: st2 nudge --failed"
}

func (c *nudgeCmd) Run(g *globals) error {
	mail, err := (&busFlags{hostFlag: c.hostFlag}).open(g)
	if err != nil {
		return err
	}
	r := ops.NudgeRequest{Agent: ops.Ref{Name: c.Agent, ID: c.ID}, Failed: c.Failed, Pace: c.Pace}
	if !c.JSON {
		r.OnNudged = func(address string) { fmt.Println("nudged", address) }
	}
	nudged, err := mail.Nudge(context.Background(), r)
	switch {
	case c.JSON && (err == nil || len(nudged.Agents) > 0):
		return errors.Join(err, printJSON(nudged))
	case err == nil && len(nudged.Agents) == 0:
		fmt.Printf("no agent on host '%s' is logged out, rate-limited or failed\n", c.host())
	}
	return err
}
