package courier

import (
	"slices"

	"github.com/st2/st2/messages"
)

// deadline is an instant, or never.
type deadline struct {
	at  messages.Instant
	set bool
}

func at(t messages.Instant) deadline { return deadline{t, true} }

func (d deadline) reached(now messages.Instant) bool { return d.set && d.at <= now }

func (d deadline) orSooner(other deadline) deadline {
	if !d.set || other.set && other.at < d.at {
		return other
	}
	return d
}

// nextRenewal is never while there is no session to vouch for.
func (c *Courier) nextRenewal() deadline {
	if !c.hasSession() {
		return deadline{}
	}
	return c.renewAt
}

func (c *Courier) keepHouse(now messages.Instant) {
	renew := c.nextRenewal().reached(now)
	if renew || c.listAt.reached(now) {
		c.listAt = deadline{}
		c.ask(messages.ListInbox{})
	}
	if renew {
		c.renewAt, c.republish = at(now.Add(c.policy.Renew)), c.mail.listed
		c.faultInDoubt = c.faultInDoubt || c.writeFailed
		c.writeFailed = false
		c.ask(messages.RefreshPresence{})
	}
}

// holdReason is why mail is waiting, if any is.
func (c *Courier) holdReason() messages.HoldReason {
	switch {
	case c.errand == nil:
		return ""
	case len(c.holds) > 0:
		return c.holds[0]
	}
	return c.errand.obstacle
}

// showHold tells senders about a hold and, once it is overdue, the supervisor.
func (c *Courier) showHold(now messages.Instant) {
	reason := c.holdReason()
	if reason != c.shown || c.republish {
		c.shown = reason
		c.ask(messages.PublishHold{Reason: reason})
	}
	switch {
	case reason == "" || !c.hasSession():
		c.heldSince = deadline{}
	case !c.heldSince.set:
		c.heldSince = at(now)
	}
	overdue := c.overdueAt().reached(now)
	switch {
	case overdue && (!c.overdue || c.republish):
		c.ask(messages.ReportOverdue{Reason: reason, Waiting: len(c.mail.waiting), For: now.Sub(c.heldSince.at)})
	case !overdue && (c.overdue || c.faultInDoubt && c.errand == nil && c.mail.listed):
		c.faultInDoubt = false
		c.ask(messages.ClearOverdue{})
	}
	c.overdue, c.republish = overdue, false
}

func (c *Courier) hasSession() bool { return !slices.Contains(c.holds, messages.HoldNoSession) }

// overdueAt is never under a spent budget, which is a fault of its own.
func (c *Courier) overdueAt() deadline {
	if c.errand != nil && c.errand.obstacle == messages.HoldBudget {
		return deadline{}
	}
	return deadline{c.heldSince.at.Add(c.policy.Overdue), c.heldSince.set}
}

func (c *Courier) setTimer() {
	next := c.listAt.orSooner(c.nextRenewal()).orSooner(c.nextTry())
	if !c.overdue {
		next = next.orSooner(c.overdueAt())
	}
	if next.set && next != c.timer {
		c.timer = next
		c.ask(messages.WakeCourier{At: next.at})
	}
}
