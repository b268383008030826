// Package courier decides when an agent's session is told about its mail.
//
// One notice is under way at a time, oldest first, and it blocks the rest until
// it has a receipt or its message is archived. A send is not a receipt. A notice
// is sent again only after a failure, or when the session has gone idle without
// taking it, and only once the session has been asked whether it has it. The
// courier stores nothing of its own: after a restart the inbox, the receipts
// and the session say what is left to do.
package courier

import (
	"cmp"
	"slices"
	"time"

	"github.com/st2/st2/messages"
)

// Policy is a courier's timing. Zero fields take the defaults.
type Policy struct {
	// Recheck is the pause between looks at a hold that announces no end.
	Recheck time.Duration
	// Retry is the pause after a failure, and the time that an idle session
	// gets to react to a notice.
	Retry time.Duration
	// Grace is how far a receipt may trail the end of the turn that took it.
	Grace time.Duration
	// Overdue is how long mail may be held before that is a fault. The default
	// outlasts one dnd.
	Overdue time.Duration
	// Renew is the pause between refreshes of presence.
	Renew time.Duration
	// SumUpBacklog announces all that is unread at the start with one notice.
	SumUpBacklog bool
}

func (p Policy) withDefaults() Policy {
	p.Recheck = cmp.Or(p.Recheck, time.Second)
	p.Retry = cmp.Or(p.Retry, 15*time.Second)
	p.Grace = cmp.Or(p.Grace, 2*time.Second)
	p.Overdue = cmp.Or(p.Overdue, 20*time.Minute)
	p.Renew = cmp.Or(p.Renew, 5*time.Minute)
	return p
}

// phase is what the notice under way is waiting for.
type phase int

const (
	paused   phase = iota // Its time to try, and the end of any hold.
	checking              // NoticeChecked.
	sending               // NoticeSent.
	awaiting              // A receipt.
)

// errand is the notice under way.
type errand struct {
	notice messages.Notice
	phase  phase
	// due is when to try, or to give up on a receipt.
	due messages.Instant
	// obstacle is what stopped the last try. A refusal may be tried early.
	obstacle messages.HoldReason
	refused  bool
	// stale marks a refusal that may be out of date before it arrives.
	stale bool
	// returned marks a check whose proof may come from a turn that has failed since.
	returned bool
}

// Courier is the actor.
type Courier struct {
	policy Policy
	mail   mailbag
	errand *errand
	// holds are the transport's, oldest first.
	holds   []messages.HoldReason
	working bool

	started         bool
	listAt, renewAt deadline
	// shown is the published hold, and heldSince when mail last moved.
	shown     messages.HoldReason
	heldSince deadline
	overdue   bool
	// What is on disk may differ: an earlier courier left it, or a write failed.
	republish, faultInDoubt, writeFailed bool

	timer   deadline
	effects []messages.Effect
}

// New returns a courier, which starts at its first CourierWoken. Holds raised
// before that apply from the start.
func New(policy Policy) *Courier {
	return &Courier{policy: policy.withDefaults(), mail: newMailbag(policy.SumUpBacklog)}
}

// Step handles one message.
func (c *Courier) Step(now messages.Instant, m messages.Message) []messages.Effect {
	c.effects = nil
	c.handle(now, m)
	if c.started {
		c.keepHouse(now)
		c.advance(now)
		c.showHold(now)
		c.setTimer()
	}
	return c.effects
}

func (c *Courier) ask(e messages.Effect) { c.effects = append(c.effects, e) }

func (c *Courier) handle(now messages.Instant, m messages.Message) {
	switch m := m.(type) {
	case messages.CourierWoken:
		c.timer = deadline{}
		if !c.started {
			c.started, c.listAt, c.renewAt = true, at(now), at(now)
		}
	case messages.InboxPoked:
		c.listAt = at(now)
		c.retryRefusal(now)
	case messages.WallClockJumped:
		c.renewAt = at(now)
	case messages.InboxListed:
		c.listed(now, m)
	case messages.NoticeChecked:
		c.checked(now, m)
	case messages.NoticeSent:
		c.sent(now, m)
	case messages.NoticeReceived:
		c.received(m.Name, m.Proof)
	case messages.NoticeReturned:
		c.mail.giveBack(m.Name, now.Add(c.returnPause(m.Name)))
		c.ask(messages.RemoveReceipt(m))
		if e := c.current(m.Name, checking); e != nil {
			e.returned = true
		}
		c.listAt = at(now)
	case messages.SessionWorking:
		c.working = true
	case messages.SessionIdle:
		if e := c.errand; c.working && e != nil && c.mail.attempts(e.notice.Name) > 0 {
			e.due = now.Add(backOff(c.policy.Grace, e.notice.Attempt))
		}
		c.working = false
	case messages.HoldRaised:
		if !slices.Contains(c.holds, m.Reason) {
			c.holds = append(c.holds, m.Reason)
		}
	case messages.HoldLifted:
		c.lift(now, func(r messages.HoldReason) bool { return r == m.Reason })
		c.retryRefusal(now)
	case messages.Nudged:
		c.nudged(now, m.Name)
	case messages.MailWriteFailed: // The next listing writes whatever is missing.
		c.writeFailed = true
		c.listAt = c.listAt.orSooner(at(now.Add(c.policy.Retry)))
		c.renewAt = c.renewAt.orSooner(at(now.Add(c.policy.Retry)))
	}
}

func (c *Courier) listed(now messages.Instant, m messages.InboxListed) {
	if m.Failure != "" {
		c.listAt = c.listAt.orSooner(at(now.Add(c.policy.Retry)))
		return
	}
	if !c.mail.listed {
		c.republish, c.faultInDoubt = true, true
	}
	for _, receipt := range c.mail.update(m) {
		c.ask(receipt)
	}
}

// current returns the errand if it is for name and in the given phase.
func (c *Courier) current(name messages.MailName, p phase) *errand {
	if e := c.errand; e != nil && e.notice.Name == name && e.phase == p {
		return e
	}
	return nil
}

func (c *Courier) checked(now messages.Instant, m messages.NoticeChecked) {
	e := c.current(m.Name, checking)
	if e == nil {
		return
	}
	e.phase = paused
	switch {
	case m.Gone:
		c.mail.drop(m.Name)
	case e.returned:
	case m.Proof != "":
		c.received(m.Name, m.Proof)
	case m.Hold != "" || m.Failure != "":
		c.stopped(now, m.Hold, m.Failure)
	case !c.mail.wants(m.Name) || !c.nextTry().reached(now): // Things changed during the check.
	default:
		e.phase, e.notice.Attempt = sending, c.mail.attempts(m.Name)+1
		c.ask(messages.SendNotice{Notice: e.notice})
	}
}

func (c *Courier) sent(now messages.Instant, m messages.NoticeSent) {
	e := c.current(m.Name, sending)
	if e == nil {
		return
	}
	e.phase = paused
	if m.Hold == "" {
		c.mail.countAttempt(m.Name)
	}
	switch {
	case m.Proof != "":
		c.received(m.Name, m.Proof)
	case m.Hold != "" || m.Failure != "":
		c.stopped(now, m.Hold, m.Failure)
	default:
		e.phase, e.due = awaiting, now.Add(backOff(c.policy.Retry, e.notice.Attempt))
		if e.obstacle != messages.HoldNoReceipt {
			e.obstacle = ""
		}
	}
}

// stopped schedules the next try after a refusal or a failure.
func (c *Courier) stopped(now messages.Instant, refusal messages.HoldReason, failure string) {
	e := c.errand
	e.refused = refusal != ""
	switch {
	case !e.refused:
		e.obstacle, e.due = messages.HoldReason(failure), now.Add(c.policy.Retry)
	case e.stale:
		e.obstacle, e.due = refusal, now
	default:
		e.obstacle, e.due = refusal, now.Add(c.policy.Recheck)
	}
}

// backOff doubles a wait with each attempt, so that a session which never
// gives receipts is not flooded.
func backOff(first time.Duration, attempt int) time.Duration {
	const mostDoublings = 6
	return first << min(max(attempt-1, 0), mostDoublings)
}

// returnPause grows fourfold at first, since every try costs a turn.
func (c *Courier) returnPause(name messages.MailName) time.Duration {
	failures := c.mail.memos[name].returns + 1
	return backOff(backOff(c.policy.Grace, failures), min(failures, 4))
}

func (c *Courier) received(name messages.MailName, proof string) {
	for _, receipt := range c.mail.receive(name, proof) {
		c.ask(receipt)
	}
}

func (c *Courier) retryRefusal(now messages.Instant) {
	if e := c.errand; e != nil {
		e.stale = true
		if e.phase == paused && e.refused {
			e.due = now
		}
	}
}

func (c *Courier) lift(now messages.Instant, lifted func(messages.HoldReason) bool) {
	before := len(c.holds)
	c.holds = slices.DeleteFunc(c.holds, lifted)
	if e := c.errand; e != nil && e.phase == awaiting && len(c.holds) < before {
		// The session may only now get to what it was sent.
		e.due = max(e.due, now.Add(c.policy.Grace))
	}
}

// nudged lifts the holds that a person can cure from outside, and makes sure
// that the agent takes a turn. A draft and dnd are not for others to override.
func (c *Courier) nudged(now messages.Instant, name messages.MailName) {
	c.lift(now, func(r messages.HoldReason) bool { return r != messages.HoldDraft && r != messages.HoldNoSession })
	c.listAt = at(now)
	switch e := c.errand; {
	case e == nil:
		c.mail.wake = name
	case e.phase == paused:
		e.due = now
	case e.phase == awaiting:
		e.due = min(e.due, now.Add(c.policy.Grace))
	}
}

// advance moves on to the next notice and starts its next try, if one is due.
func (c *Courier) advance(now messages.Instant) {
	e := c.errand
	if e != nil && (e.phase == checking || e.phase == sending) {
		return
	}
	if e != nil && !c.mail.wants(e.notice.Name) {
		e, c.errand = nil, nil
		c.heldSince = deadline{}
	}
	next, found := c.mail.next()
	switch {
	case !found:
		return
	case e == nil:
		e = &errand{notice: next, due: now}
		c.errand = e
	case c.mail.attempts(e.notice.Name) == 0: // Older mail may still get ahead.
		e.notice = next
	}
	e.due = max(e.due, c.mail.takePause(e.notice.Name))
	if !c.nextTry().reached(now) {
		return
	}
	if e.phase == awaiting {
		e.obstacle = messages.HoldNoReceipt
	}
	e.phase, e.stale, e.returned = checking, false, false
	c.ask(messages.CheckNotice{Notice: e.notice, AskSession: c.mail.mayHaveArrived(e.notice.Name)})
}

func (c *Courier) nextTry() deadline {
	e := c.errand
	switch {
	case e == nil, len(c.holds) > 0, e.phase == checking, e.phase == sending:
		return deadline{}
	case c.working && c.mail.attempts(e.notice.Name) > 0: // The turn may yet take the last send.
		return deadline{}
	}
	return at(e.due)
}
