// Package timeline is a simulation's only source of time and chance.
package timeline

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// Timeline runs events in order of time, and then of scheduling.
type Timeline struct {
	*rand.Rand
	now    time.Duration
	queue  queue
	serial int
}

// New returns an empty timeline whose chances all follow from seed.
func New(seed uint64) *Timeline { return &Timeline{Rand: rand.New(rand.NewPCG(seed, 0x737432))} }

// Now is the time since the timeline began.
func (t *Timeline) Now() time.Duration { return t.now }

// After schedules do behind everything else that is due by then.
func (t *Timeline) After(d time.Duration, do func()) {
	t.serial++
	heap.Push(&t.queue, &event{at: t.now + max(d, 0), serial: t.serial, do: do})
}

// Step runs the next event. If none is due by until, it moves there and is false.
func (t *Timeline) Step(until time.Duration) bool {
	if len(t.queue) == 0 || t.queue[0].at > until {
		t.now = until
		return false
	}
	next := heap.Pop(&t.queue).(*event)
	t.now = next.at
	next.do()
	return true
}

// Chance is true with probability p.
func (t *Timeline) Chance(p float64) bool { return p > 0 && t.Float64() < p }

// UpTo draws a pause no longer than most. Each halving is as likely as the
// next, because races hide in the short pauses and timeouts in the long.
func (t *Timeline) UpTo(most time.Duration) time.Duration {
	const halvings = 12
	return time.Duration(t.Int64N(int64(most)>>t.IntN(halvings) + 1))
}

// Pick draws one of the choices.
func Pick[T any](t *Timeline, choices ...T) T { return choices[t.IntN(len(choices))] }

type event struct {
	at     time.Duration
	serial int
	do     func()
}

type queue []*event

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(e any)   { *q = append(*q, e.(*event)) }

func (q queue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
