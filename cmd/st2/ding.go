package main

import (
	"os"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/collector"
)

type dingCmd struct {
	Session  string       `arg:"" optional:"" help:"The terminal session to type in. Default: the agent's own."`
	Identity string       `xor:"agent" help:"The agent's address. Default: the ID in $ST_AGENT." placeholder:"ADDRESS"`
	AgentID  spec.AgentID `xor:"agent" name:"agent-id" help:"Select the agent by its ID." placeholder:"ID"`
	Root     string       `help:"Another name for --catalog." placeholder:"PATH"`
	Interval uint32       `help:"Look at the session and the inbox every so many milliseconds. Default: watch them, or where that cannot be done, 1000." placeholder:"MS"`
	hostFlag
}

func (dingCmd) Help() string {
	return "`ding` in a declaration runs this for you. It never types over a half-typed line, and it ends when the session does.\n\n" +
		"Example: st2 ding my-session --identity box.reviewer"
}

func (c *dingCmd) Run(g *globals) error {
	ctx, stop := untilSignalled()
	defer stop()
	collector.RestWhenIdle()
	d, err := openRoot(g, c.Root, c.host())
	if err != nil {
		return err
	}
	return ops.Ding(ctx, d, ops.DingRequest{
		Session: c.Session, Identity: c.Identity, AgentID: c.AgentID, Interval: time.Duration(c.Interval) * time.Millisecond, Log: os.Stderr,
	})
}
