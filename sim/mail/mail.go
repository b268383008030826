// Package mail runs the real courier and the real bus against a fake disk,
// clock and session. Faults are drawn from a seed, which replays a run exactly.
// After they stop, every message must have been announced: none lost, none
// twice, in order, and no draft touched.
package mail

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
)

const (
	stormLength = 45 * time.Minute
	// calmLength outlasts the longest back-off, several times over.
	calmLength = 2 * time.Hour
	mostEvents = 200_000
	senderDir  = "/catalog/sender"
)

// Run simulates one seed and returns the first broken invariant. It writes
// what happens to trace, which may be nil.
func Run(seed uint64, trace io.Writer) error { return newWorld(seed, trace).run() }

type event struct {
	at time.Duration
	do func()
}

// rates are the chances of each fault, drawn once per run.
type rates struct {
	death, diskDeath, lostPoke, lostReceipt, lateReceipt, droppedNotice, failedSend, lateRead, flush, failedTurn float64
}

type world struct {
	seed   uint64
	rng    *rand.Rand
	trace  io.Writer
	events []event
	// now only advances. The wall clock is now plus an offset that steps.
	now, wallOffset time.Duration
	rates           rates
	stormy          bool

	disk     *disk.Disk
	diskFull bool
	// outside is every other program, and meets no faults.
	outside *disk.Process
	// dir is the recipient's folder, which moves.
	dir string

	session *session
	budget  *budget
	courier *process
	ledger  *ledger
	failure error
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{seed: seed, rng: rand.New(rand.NewPCG(seed, 0x6d61696c)), trace: trace, stormy: true, dir: "/catalog/agent"}
	rate := func(most float64) float64 { return most * float64(w.rng.IntN(3)) / 2 }
	w.rates = rates{rate(0.04), rate(0.004), rate(0.5), rate(0.4), rate(0.4), rate(0.3), rate(0.2), rate(0.6), rate(0.5), rate(0.4)}
	w.disk = disk.New(w.wall)
	w.outside = w.disk.Process("outside")
	w.must(fsys.MkdirAll(w.outside, w.dir, 0o755, true))
	w.must(fsys.MkdirAll(w.outside, senderDir, 0o755, true))
	w.disk.SetHook(w.diskFault)
	w.session = &session{w: w, guarded: w.chance(0.4), taken: map[bus.Name]bool{}, failures: map[bus.Name]int{}}
	w.session.terminal = &terminal{s: w.session, canonical: w.chance(0.5), notices: map[string]delivery.Notice{}}
	w.ledger, w.budget = newLedger(w), &budget{w: w}
	return w
}

func (w *world) run() error {
	w.log("guarded session: %t, rates: %+v", w.session.guarded, w.rates)
	w.after(w.upTo(time.Minute), w.startCourier)
	w.after(0, w.disturb)
	w.after(stormLength, w.calm)
	for n := 0; w.failure == nil && len(w.events) > 0 && w.events[0].at < stormLength+calmLength; n++ {
		next := w.events[0]
		w.events, w.now = w.events[1:], next.at
		next.do()
		if n == mostEvents {
			w.fail("the run does not come to rest")
		}
	}
	if w.failure == nil {
		w.now = stormLength + calmLength
		w.ledger.checkAtRest()
	}
	return w.failure
}

// after schedules do behind everything else that is due by then.
func (w *world) after(d time.Duration, do func()) {
	at := w.now + max(d, 0)
	i := slices.IndexFunc(w.events, func(e event) bool { return e.at > at })
	if i < 0 {
		i = len(w.events)
	}
	w.events = slices.Insert(w.events, i, event{at, do})
}

func (w *world) wall() time.Time { return time.UnixMilli(1_790_000_000_000).Add(w.now + w.wallOffset) }

func (w *world) busOn(p *disk.Process) bus.Bus {
	return bus.Bus{FS: p, Now: w.wall, Random: w.rng.Uint64}
}

func (w *world) box() bus.Box { return w.busOn(w.outside).Agent(w.dir) }

func (w *world) chance(p float64) bool { return w.rng.Float64() < p }

// fault is a chance that ends with the storm.
func (w *world) fault(p float64) bool { return w.stormy && w.chance(p) }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rng.Int64N(int64(d))) }

func (w *world) diskFault(step disk.Step) error {
	switch {
	case step.Process == w.outside:
		return nil
	case w.fault(w.rates.diskDeath), step.Process.Name == "sender" && w.fault(w.rates.death):
		return disk.ErrKilled
	case w.diskFull && (step.Op == disk.Create || step.Op == disk.Mkdir):
		return disk.Torn(w.rng.IntN(20), syscall.ENOSPC)
	}
	return nil
}

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.3f  %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) fail(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("mail seed %d, at %v: %s", w.seed, w.now, fmt.Sprintf(format, args...))
	}
}

func (w *world) must(err error) {
	if err != nil {
		w.fail("a step without faults failed: %v", err)
	}
}
