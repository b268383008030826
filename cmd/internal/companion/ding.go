// Package companion holds the commands that run beside each agent. Both st2
// and st2-companion offer them.
package companion

import (
	"os"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/ding"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/collector"
	"github.com/st2/st2/internal/sys/proc"
)

// Ding is the command line of `st2 ding`.
type Ding struct {
	Session  string       `arg:"" optional:"" help:"The terminal session to type in. Default: the agent's own."`
	Identity string       `xor:"agent" help:"The agent's address. Default: the ID in $ST_AGENT." placeholder:"ADDRESS"`
	AgentID  spec.AgentID `xor:"agent" name:"agent-id" help:"Select the agent by its ID." placeholder:"ID"`
	Root     string       `help:"Another name for --catalog." placeholder:"PATH"`
	Interval uint32       `help:"Look at the session and the inbox every so many milliseconds. Default: watch them, or where that cannot be done, 1000." placeholder:"MS"`
}

// Serve delivers until a signal comes, or the session ends. Either catalog or Root must be empty.
func (c *Ding) Serve(catalog string, host spec.Host) error {
	ctx, stop := proc.UntilSignalled()
	defer stop()
	collector.RestWhenIdle()
	d, err := directory.OpenRoot(catalog+c.Root, host)
	if err != nil {
		return err
	}
	return ding.Serve(ctx, d, ding.Request{
		Session: c.Session, Identity: c.Identity, AgentID: c.AgentID, Interval: time.Duration(c.Interval) * time.Millisecond, Log: os.Stderr,
	})
}
