package ding

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

// Request announces an agent's mail in a terminal. Without Identity and AgentID, the agent is $ST_AGENT.
type Request struct {
	// Session may be empty, for the agent's own.
	Session  string
	Identity string
	AgentID  spec.AgentID
	Interval time.Duration
	Log      io.Writer
}

// Serve types a notice for each new message, until ctx or the session ends.
func Serve(ctx context.Context, d *directory.Directory, r Request) error {
	m, err := r.mailbox(d)
	if err != nil {
		return err
	}
	pty, native := client.FindProgram()
	return Run(ctx, Config{
		Scope: d.Scope, Agent: m.ID, Locate: d.Follow(m).Box, Root: store.AmbientRoot(), Session: r.session(m),
		PTY: pty, Native: native, Interval: r.Interval, Stderr: r.Log,
	})
}

func (r Request) mailbox(d *directory.Directory) (directory.Mailbox, error) {
	own := os.Getenv(spec.EnvAgent)
	if r.Identity == "" || r.Identity == own { // A declared companion need not read the fleet.
		id := cmp.Or(r.AgentID, spec.AgentID(own))
		if id == "" {
			return directory.Mailbox{}, errors.New("no acting identity: pass --identity or set $ST_AGENT")
		}
		if m, err := d.ByID(id); err == nil || r.Identity == "" {
			return m, err
		}
	}
	return d.Named(r.Identity, spec.ToActAs)
}

func (r Request) session(m directory.Mailbox) store.ID {
	own := string(m.ID)
	if r.Identity != "" && r.Identity != own {
		own = r.Identity
	} else if m.Agent != nil && m.Agent.Task(spec.MainTask) != nil {
		own = string(m.Agent.Task(spec.MainTask).RuntimeID)
	}
	return cmp.Or(r.Session, own)
}
