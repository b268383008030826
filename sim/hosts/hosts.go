// Package hosts simulates three machines that share a catalog through a sync
// that delays, reorders, partitions and resurrects files. The real supervisor
// and courier run on each, while agents are moved and sent mail.
package hosts

import (
	"fmt"
	"io"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	shared "github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/machine"
	"github.com/st2/st2/sim/timeline"
)

const (
	disturbances = 24
	// longestSpell bounds a partition, an outage and the delay of one file.
	longestSpell = 40 * time.Second
	// calmLength lets a chain of handovers finish, each of which may need an audit.
	calmLength = 6 * actors.DefaultAudit
)

// host is one machine with its copy of the catalog.
type host struct {
	*machine.Machine
	fs     *disk.Process
	bus    bus.Bus
	scope  scope.Scope
	cutOff bool
	// index is the sync's record of this copy.
	index map[string]*version
}

// directory finds agents as a command on this host would.
func (h *host) directory() *directory.Directory {
	return &directory.Directory{Scope: h.scope, Bus: h.bus}
}

type world struct {
	line   *timeline.Timeline
	trace  io.Writer
	hosts  []*host
	agents []*agent
	sync   folderSync
	ledger ledger
	raging bool
	// lossy withholds the paths for which it is true, to see the checkers notice.
	lossy   func(path string) bool
	failure error
}

// Run simulates one seed and returns the first broken invariant. It writes
// what happens to trace, which may be nil.
func Run(seed uint64, trace io.Writer) error { return newWorld(seed, trace).run() }

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{line: timeline.New(seed), trace: trace, lossy: func(string) bool { return false }}
	w.sync, w.ledger = folderSync{world: w, flying: map[flight]bool{}}, newLedger(w)
	for _, name := range []spec.Host{"a", "b", "c"} {
		h := &host{index: map[string]*version{}, scope: scope.Scope{Catalog: machine.Catalog, Host: name, State: "/state"}}
		h.Machine = machine.New(machine.Config{
			Host: name, Line: w.line, System: actors.NewSystem(), Audit: actors.DefaultAudit, Note: func(f fact.Fact) { w.note(h, f) },
		})
		h.fs = h.Disk.Process("sync")
		h.bus = bus.Bus{FS: h.fs, Now: h.Wall, Random: w.line.Uint64}
		h.Conduct = func(spec.RuntimeID) machine.Conduct { return machine.Conduct{IgnoresTerm: w.line.Chance(0.3)} }
		w.must(shared.Open(h.fs, machine.Catalog).Create())
		w.hosts = append(w.hosts, h)
	}
	return w
}

func (w *world) run() error {
	for _, h := range w.hosts {
		h.Start(fact.Up)
	}
	w.sync.round()
	w.wait(3 * scanEvery)
	w.raging = true
	for _, h := range w.hosts {
		rate := func(most float64) float64 { return most * timeline.Pick(w.line, 0, 0, 1.0) }
		h.Faults = machine.Faults{
			Rough: true, Death: rate(0.01), DeathInside: rate(0.001), Panic: rate(0.005), DiskError: rate(0.003), LostEvent: rate(0.3), LateEvent: rate(0.3),
		}
	}
	for range 3 {
		w.declare()
	}
	for range disturbances {
		w.wait(w.line.UpTo(longestSpell))
		timeline.Pick(w.line, w.move, w.move, w.send, w.send, w.archive, w.partition, w.resurrect, w.mislay, w.crash, w.killSupervisor)()
	}
	w.raging = false
	for _, h := range w.hosts {
		h.Faults = machine.Faults{}
	}
	w.log("the faults stop")
	w.wait(longestSpell + 4*scanEvery)
	w.tidy()
	if w.wait(calmLength); w.failure == nil {
		w.ledger.checkAtRest()
	}
	return w.failure
}

func (w *world) wait(d time.Duration) {
	until := w.line.Now() + d
	for steps := 0; w.failure == nil && w.line.Step(until); steps++ {
		if steps == 2_000_000 {
			w.fail("a supervisor spins")
		}
	}
}

func (w *world) note(h *host, f fact.Fact) {
	switch f := f.(type) {
	case fact.Heard, fact.Asked, fact.Answered, fact.Performed, fact.Wrote:
		return
	case fact.Ended:
		h.After(w.line.UpTo(longestSpell), func() { h.Start(fact.Up) })
	case fact.Launched:
		h.After(0, func() { w.startCourier(h, f.Program) })
	}
	w.log("%s: %s", h.Host, f)
	w.ledger.note(h, f)
}

func (w *world) log(format string, args ...any) {
	if w.trace != nil && w.failure == nil {
		fmt.Fprintf(w.trace, "%11.6f  %s\n", w.line.Now().Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) fail(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("on several hosts, at %v: %s", w.line.Now(), fmt.Sprintf(format, args...))
	}
}

func (w *world) must(err error) {
	if err != nil {
		w.fail("a step without faults failed: %v", err)
	}
}
