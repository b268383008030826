package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/sleep"
)

// NudgeRequest names one agent, or with Failed all of this host that are logged out, rate-limited or failed.
type NudgeRequest struct {
	Agent  Ref
	Failed bool
	// Pace is the pause between two agents.
	Pace time.Duration
	// OnNudged, if set, hears each address as its turn comes.
	OnNudged func(address string)
}

// Nudged lists the addresses that were nudged.
type Nudged struct {
	Agents []string `json:"nudged"`
}

// Nudge releases held mail and makes agents take a turn. One failure stops no other agent.
func (m Mail) Nudge(ctx context.Context, r NudgeRequest) (Nudged, error) {
	result := Nudged{[]string{}}
	targets, err := m.nudgeTargets(r)
	if err != nil {
		return result, err
	}
	for i, to := range targets {
		if i > 0 && !sleep.For(ctx, r.Pace) {
			return result, errors.Join(err, ctx.Err())
		}
		if failure := m.nudge(ctx, to.ID); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot nudge %s: %w", to.Address, failure))
			continue
		}
		if result.Agents = append(result.Agents, to.Address); r.OnNudged != nil {
			r.OnNudged(to.Address)
		}
	}
	return result, err
}

func (m Mail) nudgeTargets(r NudgeRequest) ([]directory.Mailbox, error) {
	if r.Failed == (r.Agent != Ref{}) {
		return nil, Invalid("name one agent, or pass --failed")
	}
	if !r.Failed {
		to, err := m.Mailbox(r.Agent)
		return []directory.Mailbox{to}, err
	}
	snapshot, err := m.room.Snapshot()
	if err != nil {
		return nil, err
	}
	var targets []directory.Mailbox
	for _, a := range harness.Failed(m.room.Bus, snapshot.Fleet, m.room.Scope.Host) {
		targets = append(targets, m.room.Of(a))
	}
	return targets, nil
}
