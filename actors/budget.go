package actors

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// budget is a task's restart accounting. Only a successful launch spends it,
// and one that ends in a requested stop is refunded.
type budget struct {
	// recent holds the launches inside the last interval, oldest first.
	recent []messages.Instant
	last   moment
	// charged is the generation of that last launch.
	charged messages.Generation
	// unrecovered counts the launches since the task last stayed up for an interval.
	unrecovered int
	// upSince starts the present unbroken run of sightings.
	upSince moment
	parked  bool
}

func (b *budget) spend(now messages.Instant, policy spec.Restart) {
	b.recent = append(slices.Delete(b.recent, 0, len(b.recent)-len(b.window(now, policy))), now)
	b.last, b.upSince = at(now), at(now)
	b.unrecovered++
}

// refund takes back the last launch. Its delay stands, or a program that has
// itself stopped would be launched without pause.
func (b *budget) refund() {
	b.recent, b.unrecovered = b.recent[:max(len(b.recent)-1, 0)], max(b.unrecovered-1, 0)
	b.charged = messages.Generation{}
}

func (b *budget) window(now messages.Instant, policy spec.Restart) []messages.Instant {
	first, _ := slices.BinarySearch(b.recent, now.Add(-policy.Interval)+1)
	return b.recent[first:]
}

// sight counts a moment at which the task was alive, and reports whether it
// has now stayed up for a whole interval.
func (b *budget) sight(now messages.Instant, policy spec.Restart) (recovered bool) {
	if !b.upSince.set {
		b.upSince = at(now)
	}
	if recovered = b.upSince.lasted(now, policy.Interval); recovered {
		b.unrecovered = 0
	}
	return recovered
}

// loseSight breaks the uptime: silence forgives nothing.
func (b *budget) loseSight() { b.upSince = moment{} }

func (b *budget) left(now messages.Instant, policy spec.Restart) int {
	spent := b.unrecovered
	if policy.Mode == spec.Delay {
		spent = len(b.window(now, policy))
	}
	return max(max(policy.Attempts, 1)-spent, 0)
}

// lastLaunch is for a task that earliest holds back, which has had one. A wake clears last, but not the window.
func (b *budget) lastLaunch() messages.Instant {
	if b.last.set {
		return b.last.at
	}
	return b.recent[len(b.recent)-1]
}

// earliest returns when the next launch is allowed. It is false when the task
// must be parked instead.
func (b *budget) earliest(now messages.Instant, policy spec.Restart) (messages.Instant, bool) {
	spaced := now
	if b.last.set {
		spaced = max(now, b.last.at.Add(policy.Delay))
	}
	switch {
	case b.left(now, policy) > 0:
		return spaced, true
	case policy.Mode == spec.Fail:
		return 0, false
	}
	oldest := b.recent[len(b.recent)-max(policy.Attempts, 1)]
	return max(spaced, oldest.Add(policy.Interval)), true
}
