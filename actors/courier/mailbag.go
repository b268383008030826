package courier

import (
	"maps"
	"slices"

	"github.com/st2/st2/messages"
)

// keptMemos bounds what is remembered of mail that has left the inbox. Sync
// can bring such mail back ahead of its receipt. Past the bound, all of it is
// forgotten.
const keptMemos = 4096

// memo is what this courier knows about one name.
type memo struct {
	attempts int
	// inherited marks mail that an earlier courier may have sent.
	inherited bool
	proof     string
	// returns counts the failed turns that took it, and pause is when to try after the last.
	returns int
	pause   messages.Instant
}

// mailbag is what there is to announce. It tracks names, never a latest time:
// mail arrives late under an old name, and clocks step.
type mailbag struct {
	sumUp, listed bool
	// waiting is the unread mail that has not arrived, in name order.
	waiting []messages.MailName
	memos   map[messages.MailName]memo
	// backlog names the one notice that stands for covered, until it is settled.
	backlog messages.MailName
	covered []messages.MailName
	// wake names the notice that a nudge asked for.
	wake messages.MailName
}

func newMailbag(sumUp bool) mailbag {
	return mailbag{sumUp: sumUp, memos: map[messages.MailName]memo{}}
}

func has(sorted []messages.MailName, name messages.MailName) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// update takes a listing, and returns the receipts that it shows to be unwritten.
func (b *mailbag) update(l messages.InboxListed) []messages.WriteReceipt {
	if !b.listed {
		b.inherit(l)
	}
	unread := func(name messages.MailName) bool { return has(l.Waiting, name) || has(l.Delivered, name) }
	if !slices.ContainsFunc(b.covered, unread) {
		b.backlog, b.covered = "", nil
	}
	if len(b.memos) > len(l.Waiting)+len(l.Delivered)+keptMemos {
		maps.DeleteFunc(b.memos, func(name messages.MailName, _ memo) bool { return !unread(name) })
	}
	for _, name := range l.Delivered {
		if b.memos[name].proof == "" {
			b.memos[name] = memo{proof: "an earlier receipt"}
		}
	}
	var unwritten []messages.WriteReceipt
	b.waiting = nil
	for _, name := range l.Waiting {
		if proof := b.memos[name].proof; proof != "" {
			unwritten = append(unwritten, messages.WriteReceipt{Name: name, Proof: proof})
		} else {
			b.waiting = append(b.waiting, name)
		}
	}
	return unwritten
}

func (b *mailbag) inherit(l messages.InboxListed) {
	b.listed = true
	for _, name := range l.Waiting {
		b.memos[name] = memo{inherited: true, proof: b.memos[name].proof}
	}
	if b.sumUp {
		b.backlog, b.covered = l.Backlog, slices.Concat(l.Waiting, l.Delivered)
		b.memos[b.backlog] = memo{inherited: true}
	}
}

// next is the notice that should go first.
func (b *mailbag) next() (messages.Notice, bool) {
	switch {
	case b.backlog != "":
		return messages.Notice{Kind: messages.BacklogNotice, Name: b.backlog}, true
	case len(b.waiting) > 0:
		return messages.Notice{Kind: messages.MailNotice, Name: b.waiting[0]}, true
	}
	return messages.Notice{Kind: messages.WakeNotice, Name: b.wake}, b.wake != "" && b.listed
}

func (b *mailbag) wants(name messages.MailName) bool {
	return name == b.backlog || name == b.wake || has(b.waiting, name)
}

func (b *mailbag) attempts(name messages.MailName) int { return b.memos[name].attempts }

func (b *mailbag) countAttempt(name messages.MailName) {
	m := b.memos[name]
	m.attempts++
	b.memos[name] = m
}

func (b *mailbag) mayHaveArrived(name messages.MailName) bool {
	return b.memos[name].inherited || b.memos[name].attempts > 0
}

func (b *mailbag) drop(name messages.MailName) {
	switch i, found := slices.BinarySearch(b.waiting, name); {
	case found && i == 0: // The usual case, which must not cost a copy.
		b.waiting = b.waiting[1:]
	case found:
		b.waiting = slices.Delete(b.waiting, i, i+1)
	}
}

// giveBack forgets that a notice arrived. The next listing makes it wait again.
func (b *mailbag) giveBack(name messages.MailName, pause messages.Instant) {
	b.memos[name] = memo{returns: b.memos[name].returns + 1, pause: pause}
}

// takePause gives the end of the pause only once, so that a nudge can cut it short.
func (b *mailbag) takePause(name messages.MailName) messages.Instant {
	m := b.memos[name]
	pause := m.pause
	if m.pause = 0; pause != 0 {
		b.memos[name] = m
	}
	return pause
}

// receive notes that a notice arrived, and returns the receipts that it earns.
func (b *mailbag) receive(name messages.MailName, proof string) []messages.WriteReceipt {
	if b.memos[name].proof != "" {
		return nil
	}
	names := []messages.MailName{name}
	b.memos[name] = memo{proof: proof, returns: b.memos[name].returns}
	switch name {
	case b.wake:
		names = nil
	case b.backlog:
		names, proof = b.covered, proof+", with other unread mail"
		b.backlog, b.covered = "", nil
	}
	b.wake = "" // Any notice wakes the agent.
	var receipts []messages.WriteReceipt
	for _, name := range names {
		b.memos[name] = memo{proof: proof, returns: b.memos[name].returns}
		b.drop(name)
		receipts = append(receipts, messages.WriteReceipt{Name: name, Proof: proof})
	}
	return receipts
}
