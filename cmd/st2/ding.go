package main

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/mail/ding"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/ptyd/store"
)

type dingCmd struct {
	Session  string       `arg:"" optional:"" help:"The terminal session to type in. Default: the agent's own."`
	Identity string       `xor:"agent" help:"The agent's address. Default: the ID in $ST_AGENT." placeholder:"ADDRESS"`
	AgentID  spec.AgentID `xor:"agent" name:"agent-id" help:"Select the agent by its ID." placeholder:"ID"`
	Root     string       `help:"Another name for --catalog." placeholder:"PATH"`
	Interval uint32       `default:"1000" help:"Milliseconds between looks at the session, and for mail that came by sync." placeholder:"MS"`
	hostFlag
}

func (dingCmd) Help() string {
	return "`ding` in a declaration runs this for you. It never types over a half-typed line, and it ends when the session does.\n\n" +
		"Example: st2 ding my-session --identity box.reviewer"
}

func (c *dingCmd) Run(g *globals) error {
	ctx, stop := untilSignalled()
	defer stop()
	// A host runs one of these for each agent, and they are nearly always idle.
	runtime.GOMAXPROCS(1)
	d, err := openRoot(g, c.Root, c.host())
	if err != nil {
		return err
	}
	m, err := c.mailbox(d)
	if err != nil {
		return err
	}
	pty := terminal.Find()
	return ding.Run(ctx, ding.Config{
		Scope: d.Scope, Agent: m.ID, Locate: d.Follow(m).Box, Root: store.AmbientRoot(), Session: c.session(m),
		PTY: pty.Path, Native: pty.Native, Interval: time.Duration(c.Interval) * time.Millisecond, Stderr: os.Stderr,
	})
}

func (c *dingCmd) mailbox(d *directory.Directory) (directory.Mailbox, error) {
	own := os.Getenv(spec.EnvAgent)
	if c.Identity == "" || c.Identity == own { // A declared companion need not read the fleet.
		id := cmp.Or(c.AgentID, spec.AgentID(own))
		if id == "" {
			return directory.Mailbox{}, errors.New("no acting identity: pass --identity or set $ST_AGENT")
		}
		if m, err := d.ByID(id); err == nil || c.Identity == "" {
			return m, err
		}
	}
	return d.Named(c.Identity, spec.ToActAs)
}

func (c *dingCmd) session(m directory.Mailbox) store.ID {
	own := string(m.ID)
	if c.Identity != "" && c.Identity != own {
		own = c.Identity
	} else if m.Agent != nil && m.Agent.Task(spec.MainTask) != nil {
		own = string(m.Agent.Task(spec.MainTask).RuntimeID)
	}
	return cmp.Or(c.Session, own)
}
