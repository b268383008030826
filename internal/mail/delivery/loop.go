package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/st2/st2/actors/courier"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// settleTime lets whoever drops a file in the inbox finish writing it.
const settleTime = 200 * time.Millisecond

// loop is the shell around the actor: one goroutine, the actor's timer, and one
// for the next look. An idle courier has no next look: its lookout wakes it.
type loop struct {
	*Courier
	actor *courier.Courier
	start time.Time
	timer *time.Timer
	// calls is the transport call under way, if any.
	calls   sync.WaitGroup
	watch   folderWatch
	lookout *lookout
	// nextLook runs unless the courier is resting.
	nextLook *time.Timer
	resting  bool
	// lastTick shows a jump of the wall clock, as after a laptop's sleep.
	lastTick    time.Time
	ready       bool
	lastHold    messages.HoldReason
	lastFailure string
}

func newLoop(c *Courier) *loop {
	now := time.Now()
	return &loop{
		Courier: c, actor: courier.New(c.config.Policy), start: now, lastTick: now, timer: time.NewTimer(time.Hour),
		lookout: newLookout(entryCreated|entryDeleted, c.Stir), nextLook: time.NewTimer(c.config.Policy.Recheck),
	}
}

func (l *loop) run(ctx context.Context) {
	defer l.lookout.close()
	defer l.nextLook.Stop()
	defer l.timer.Stop()
	l.tell(messages.CourierWoken{})
	for {
		select {
		case <-ctx.Done():
			l.finish(ctx)
			return
		case <-l.inbox.Ready():
			for _, m := range l.inbox.Take() {
				l.step(ctx, m)
			}
		case <-l.timer.C:
			l.tell(messages.CourierWoken{}) // Behind any receipt that is waiting.
		case <-l.nextLook.C:
			l.look()
		case <-l.lookout.changed:
			l.lookSoon()
		case <-l.stirred:
			l.lookSoon()
		}
	}
}

// finish writes the receipts that are already known, and withdraws the hold.
func (l *loop) finish(ctx context.Context) {
	l.calls.Wait()
	for _, m := range l.inbox.Take() {
		for _, effect := range l.actor.Step(l.now(), m) {
			if _, ok := effect.(messages.WriteReceipt); ok {
				l.post.Perform(ctx, effect)
			}
		}
	}
	if l.lastHold != "" {
		l.post.Perform(ctx, messages.PublishHold{})
	}
}

func (l *loop) now() messages.Instant { return messages.Instant(time.Since(l.start)) }

func (l *loop) lookSoon() {
	if l.resting {
		l.lookAfter(min(settleTime, l.config.Policy.Recheck))
	}
}

func (l *loop) lookAfter(pause time.Duration) {
	l.resting = false
	l.lookout.forget()
	l.nextLook.Reset(pause)
}

// look finds what has happened unannounced, and rests if all that can follow will be announced.
func (l *loop) look() {
	now := time.Now()
	if drift := now.Round(0).Sub(l.lastTick.Round(0)) - now.Sub(l.lastTick); drift.Abs() > time.Minute {
		l.tell(messages.WallClockJumped{})
	}
	l.lastTick = now
	// The watch comes before the stat, so that no file falls between them.
	l.resting = !l.config.Tick() && !l.config.Poll && l.lookout.watch(l.config.Scope.Catalog, l.watch.folder)
	if l.watch.mayHaveChanged() {
		l.tell(messages.InboxPoked{})
	}
	if !l.resting || l.watch.again {
		l.lookAfter(l.config.Policy.Recheck)
	}
}

func (l *loop) step(ctx context.Context, m messages.Message) {
	l.note(m)
	var outcomes []messages.Message
	for _, effect := range l.actor.Step(l.now(), m) {
		switch e := effect.(type) {
		case messages.WakeCourier:
			l.timer.Reset(e.At.Sub(l.now()))
			continue
		case messages.CheckNotice, messages.SendNotice:
			l.calls.Go(func() { l.tell(l.post.Perform(ctx, e)) })
			l.lookSoon() // The call may use up the transport's link.
			continue
		case messages.ListInbox:
			if box, err := l.Box(); err == nil && l.watch.folder != box.Folder(bus.Inbox) {
				l.watch.folder = box.Folder(bus.Inbox)
				l.lookSoon()
			}
		case messages.RefreshPresence:
			if l.resting { // One waking serves for all that is renewed, and our own writes cause no other.
				l.lookout.forget()
				defer l.look()
			}
		case messages.PublishHold:
			if e.Reason != "" && e.Reason != l.lastHold && string(e.Reason) != l.lastFailure {
				l.config.Log("holding mail: " + string(e.Reason))
			}
			l.lastHold = e.Reason
		}
		if outcome := l.post.Perform(ctx, effect); outcome != nil {
			outcomes = append(outcomes, outcome)
		}
	}
	// These go first, so that the actor never sees an outdated listing.
	for _, outcome := range outcomes {
		l.step(ctx, outcome)
	}
}

// note logs a failure unless it repeats the last, and announces the start.
func (l *loop) note(m messages.Message) {
	var failure string
	switch m := m.(type) {
	case messages.InboxListed:
		if failure = m.Failure; failure == "" && !l.ready && l.config.Ready != nil {
			l.ready = true
			l.config.Ready(len(m.Waiting) + len(m.Delivered))
		}
	case messages.NoticeChecked:
		failure = m.Failure
	case messages.NoticeSent:
		if failure = m.Failure; failure == "" {
			l.lastFailure = ""
		}
	case messages.MailWriteFailed:
		failure = m.Failure
	}
	if failure != "" && failure != l.lastFailure {
		l.lastFailure = failure
		l.config.Log(failure)
	}
}
