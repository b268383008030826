package fleet

import (
	"cmp"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// sendPatience keeps a frozen supervisor from holding up the mail, which does not need it.
const sendPatience = 250 * time.Millisecond

// CourierStart is how long after a launch its courier may take to listen.
const CourierStart = 30 * time.Second

// AwaitsCourier reports an agent that has only just been launched, and whose courier has yet to say that it is there.
func (a *Agent) AwaitsCourier() bool {
	main := a.Main()
	return main != nil && a.Spec.HasTransport() && time.Since(main.Started) < CourierStart && a.presenceAt.Time().Before(main.Started)
}

// MailWarning says why a message to a declared agent will not be read soon, or
// is empty. poked means that a courier has been told of it.
func MailWarning(d *directory.Directory, to *spec.Agent, poked bool) string {
	a := recipient(d, to)
	var why string
	switch {
	case a.State == Stopped && !poked:
		why = "is stopped: run `st2 up`"
	case a.State == Suspended, a.State == Parked, a.State == Limited, a.State == NeedsYou, a.State == Stuck,
		!poked && (a.State == Failed || a.State == Finished || a.State == Restarting),
		a.State == Unknown && a.Remote && a.Host != nil && a.Host.Silent:
		why = "is " + bus.OneLine(Status{a.State, a.Cause}.String())
	case a.Main() != nil && a.Main().Standing.Verdict == messages.NoPlace:
		why = "is not awake: " + a.Cause
	case poked && a.Status != bus.Offline, a.State == Asleep, to.Sleeper() != nil && a.State.Urgency() == Well:
		return ""
	case !poked && !to.HasTransport():
		why = "has no transport (ding or a harness block) to tell it of mail"
	case a.State == Starting, a.AwaitsCourier():
		return ""
	case a.Status == bus.Offline:
		why = "is offline"
	case a.Status == bus.Unknown:
		why = "may be offline: its presence is stale"
	default:
		return ""
	}
	return cmp.Or(to.BusAddress(), to.BusIdentity()) + " " + why + "; the message waits in its inbox"
}

// recipient reads one agent at the least cost: it runs no foreign pty, and asks
// the supervisor only where a verdict could change the state.
func recipient(d *directory.Directory, to *spec.Agent) *Agent {
	declared, err := d.About(string(to.ID))
	if err != nil || !terminal.Find().Native && to.Desired.State == spec.Running {
		return Of(d, to)
	}
	q := Query{Catalog: declared, Only: []*spec.Agent{to}, Patience: sendPatience}
	at, theirs := d.Scope, d.Scope
	if theirs.Host = to.Host; to.Host != at.Host && daemon.ReadHostLock(theirs).Live {
		at = theirs // This machine supervises under that name.
	}
	r := newReading(at, q)
	r.unasked = true
	if a := r.take().Agents[0]; a.State != Starting && a.State != Restarting {
		return a
	}
	if wider, err := d.About(withFaulted(at, string(to.ID))...); err == nil {
		q.Catalog = wider
	}
	r = newReading(at, q)
	r.hurried = true
	return r.take().Agents[0]
}
