package ops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/mail/ding"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/ptyd/store"
)

// DingRequest announces an agent's mail in a terminal. Without Identity and AgentID, the agent is $ST_AGENT.
type DingRequest struct {
	// Session may be empty, for the agent's own.
	Session  string
	Identity string
	AgentID  spec.AgentID
	Interval time.Duration
	Log      io.Writer
}

// Ding types a notice for each new message, until ctx or the session ends.
func Ding(ctx context.Context, d *directory.Directory, r DingRequest) error {
	m, err := r.mailbox(d)
	if err != nil {
		return err
	}
	pty := terminal.Find()
	return ding.Run(ctx, ding.Config{
		Scope: d.Scope, Agent: m.ID, Locate: d.Follow(m).Box, Root: store.AmbientRoot(), Session: r.session(m),
		PTY: pty.Path, Native: pty.Native, Interval: r.Interval, Stderr: r.Log,
	})
}

func (r DingRequest) mailbox(d *directory.Directory) (directory.Mailbox, error) {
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

func (r DingRequest) session(m directory.Mailbox) store.ID {
	own := string(m.ID)
	if r.Identity != "" && r.Identity != own {
		own = r.Identity
	} else if m.Agent != nil && m.Agent.Task(spec.MainTask) != nil {
		own = string(m.Agent.Task(spec.MainTask).RuntimeID)
	}
	return cmp.Or(r.Session, own)
}
