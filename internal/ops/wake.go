package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
)

// errNoPlace reports a wake that is under way, and waits for max-awake.
var errNoPlace = errors.New("it wakes once another agent has fallen asleep")

// wake has the supervisor launch an agent that is asleep, and waits for that.
// It reports whether there was anything to wake.
func wake(ctx context.Context, subject fleet.Subject, patient bool) (woken bool, err error) {
	main := subject.Agent.Sleeper()
	if main == nil || subject.Task != nil && subject.Task != main || subject.Agent.Desired.State != spec.Running {
		return false, nil
	}
	for op := control.Rouse; ; {
		reply, err := control.Ask(subject.Scope, control.Request{Op: op, Tasks: []spec.RuntimeID{main.RuntimeID}}, control.Prompt)
		switch {
		case errors.Is(err, control.ErrNoSupervisor):
			if task, _, _ := subject.One(); task.Status.State == fleet.Asleep {
				return false, errors.New("it is asleep, and no supervisor runs to wake it; run `st2 up`")
			}
			return false, nil
		case err != nil || len(reply.Tasks) == 0:
			return false, err
		}
		standing := reply.Tasks[0]
		if op = control.Status; standing.Verdict == messages.Asleep {
			op = control.Rouse // It may have been up and fallen asleep again since the last answer.
		}
		switch standing.Verdict {
		case messages.NoPlace:
			if !patient {
				return true, errNoPlace
			}
		case messages.Asleep, messages.Queued, messages.Stopping, messages.Waiting:
		case messages.Adopted, messages.Started, messages.Restarted:
			return woken, nil
		default:
			return woken, errors.New(standing.Reason)
		}
		if reply.Blocked != "" {
			return false, errors.New("the supervisor can make no pass: " + reply.Blocked)
		}
		woken = true
		if control.Await(ctx, subject.Scope, reply.Serial); ctx.Err() != nil {
			return woken, ctx.Err()
		}
	}
}

// nudge wakes an agent if need be, and hands its courier the nudge.
func (m Mail) nudge(ctx context.Context, id spec.AgentID) error {
	const every = 20 * time.Millisecond
	absent := delivery.Nudge(m.room.Scope, id)
	if !errors.Is(absent, delivery.ErrNoCourier) {
		return absent
	}
	subject, err := fleet.Find(m.room.Scope, "", id)
	if err != nil {
		return absent
	}
	woken, err := wake(ctx, subject, false)
	switch {
	case errors.Is(err, errNoPlace), err == nil && woken && !subject.Agent.HasTransport():
		return nil
	case err != nil:
		return err
	case !woken && !slices.ContainsFunc(subject.Read(fleet.Query{}).Agents, (*fleet.Agent).AwaitsCourier):
		return delivery.Nudge(m.room.Scope, id) // It may have come meanwhile.
	}
	ctx, cancel := context.WithTimeout(ctx, fleet.CourierStart)
	defer cancel()
	for errors.Is(absent, delivery.ErrNoCourier) && sleep.For(ctx, every) {
		absent = delivery.Nudge(m.room.Scope, id)
	}
	return absent
}

// wakeToAttach waits for as long as max-awake makes it, and says so.
func wakeToAttach(subject fleet.Subject, waiting func(note string)) error {
	_, err := wake(context.Background(), subject, false)
	if errors.Is(err, errNoPlace) {
		waiting(fmt.Sprintf("%s is asleep, and max-awake leaves no room: %v", subject.Agent.Address, err))
		_, err = wake(context.Background(), subject, true)
	}
	if err != nil {
		return fmt.Errorf("cannot attach to %s: %w", subject.Agent.Address, err)
	}
	return nil
}
