package effects

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Config is the world that one supervisor run acts on.
type Config struct {
	Scope scope.Scope
	// Bus carries the filesystem, the wall clock and the random source.
	Bus          bus.Bus
	Records      records.Store
	Declarations Declarations
	Kernel       Kernel
	// Terminals returns the sessions of a PTY root.
	Terminals  func(root string) Terminals
	Workspaces Workspaces
	// Context is completed with the PTY root once the settings are read.
	Context spec.Context
	// Self is the supervisor's process.
	Self Process
	// Tell delivers an event to an actor. Any goroutine may call it.
	Tell func(messages.ActorID, messages.Message)
	// ReadOnly means that observing repairs no record.
	ReadOnly bool
	// WatchLaunches watches the exits of new terminals, as a resident must.
	WatchLaunches bool
	// MaxWatches, if set, bounds the exits that are watched at once. Each takes
	// a descriptor, and a supervisor with none left can do nothing at all.
	MaxWatches int64
	// Each calls do for 0 to n-1, in parallel if it likes.
	Each func(n int, do func(i int))
	// Pulse asks a task's holder, or examines its log.
	Pulse    func(ptyRoot string, gen messages.Generation) messages.Pulse
	Resolver Resolver
	RunCheck CheckRunner
	// Watches and Snapshot are set for the resident of a catalog.
	Watches  Watches
	Snapshot func() *catalog.Snapshot
	// Page runs on-escalation and stores the hops, in a process that outlives this one.
	Page func(messages.FileEpisodes) messages.EpisodesFiled
	// Poke wakes an agent's courier.
	Poke func(spec.AgentID)
	// AnnounceItems, if set, has on-escalation told of what is new in the operator's inbox.
	AnnounceItems func()
	// Nudge makes it lift its holds and start a turn.
	Nudge func(spec.AgentID) error
}

// Performer performs one run's effects. It is safe for concurrent use, as
// long as each task has one effect in flight.
type Performer struct {
	Config
	fs        fsys.FS
	faults    faults.Store
	registry  *hosts.Registry
	bindings  bindings
	checks    runningChecks
	watches   atomic.Int64
	sweeper   sweeper
	workScans workScans
	// litterDropped belongs to tend.
	litterDropped time.Time
	// markPrefix starts the mark of each of the scope's launches.
	markPrefix string
	unrecorded unrecorded

	mu sync.Mutex
	// view is replaced by each OpenPass.
	view    view
	unlock  fsys.Unlock
	tasks   map[spec.RuntimeID]*memory
	gates   map[spec.RuntimeID]*heldGate
	ended   []endedLaunch
	budgets budgets
	// booting holds when each harness was launched.
	booting map[spec.AgentID]time.Time
	// patched is the last session patched through a foreign pty.
	patched spec.RuntimeID
}

// view is the catalog as of the latest pass.
type view struct {
	fleet     *spec.Fleet
	flaws     []messages.Flaw
	settings  spec.Settings
	context   spec.Context
	terminals Terminals
}

// New returns a Performer that knows nothing yet.
func New(c Config) *Performer {
	c.Records = c.Records.During(c.Self.Boot)
	return &Performer{
		Config: c, fs: c.Bus.FS, faults: faults.Open(c.Bus, c.Scope), registry: hosts.NewRegistry(c.Bus.FS, c.Scope),
		tasks: map[spec.RuntimeID]*memory{}, gates: map[spec.RuntimeID]*heldGate{}, booting: map[spec.AgentID]time.Time{},
		markPrefix: c.Scope.Digest()[:16],
		sweeper:    sweeper{asked: map[Process]spec.RuntimeID{}, since: map[spec.RuntimeID]messages.Instant{}},
	}
}

func (p *Performer) current() view {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.view
}

// Do performs an effect and returns its answer, which is nil unless it is
// messages.Work. ctx bounds only the wait for the catalog's lock.
func (p *Performer) Do(ctx context.Context, e messages.Effect) messages.Message {
	switch e := e.(type) {
	case messages.OpenPass:
		return p.openPass(ctx, e)
	case messages.Prepare:
		return p.prepare(e.Agents)
	case messages.Observe:
		return p.observe(e)
	case messages.Project:
		return p.project(e.Targets)
	case messages.ClosePass:
		p.closePass()
		return nil
	case messages.Tend:
		return p.tend(e.Running)
	case messages.CheckBoot:
		return p.checkBoot(e.Agents)
	case messages.SpawnGate:
		return orNotLaunched(messages.Spawned{}, p.spawnGate(e.Target))
	case messages.RecordGate:
		return orNotLaunched(messages.Recorded{}, p.recordGate(e.Target))
	case messages.OpenGate:
		return orNotLaunched(p.openGate(e.Target))
	case messages.StartTerminal:
		return orNotLaunched(p.startTerminal(e.Target))
	case messages.ClearRecord:
		return done(p.clearRecord(e))
	case messages.AskToStop:
		return done(p.askToStop(e.Generation))
	case messages.WithdrawStop:
		return done(p.withdrawStop(e.Generation))
	case messages.CheckGone:
		return messages.Checked{Generation: e.Generation, Gone: p.checkGone(e)}
	case messages.Sweep:
		return p.sweep(e)
	case messages.WatchExit:
		p.watch(e.Generation)
		return nil
	case messages.ShowPark:
		return done(p.showPark(e))
	}
	return p.doService(ctx, e)
}

func (p *Performer) doMail(e messages.Effect) messages.Message {
	switch e := e.(type) {
	case messages.OpenEpisode:
		return p.openEpisode(e)
	case messages.UpdateEpisodes:
		return p.faults.Update(e)
	case messages.InspectInbox:
		return p.inspectInbox(e)
	case messages.FileEpisodes:
		return p.fileEpisodes(e)
	case messages.SettleInbox:
		return done(p.settleInbox(e.Agent))
	case messages.RecordCustody:
		return messages.CustodyRecorded{Err: text(p.registry.Record(e.Entries))}
	case messages.Beat:
		return p.beat()
	case messages.GatherMail:
		return p.gatherMail(e.Moved)
	}
	panic(fmt.Sprintf("no performer for %T", e))
}

func done(err error) messages.Done { return messages.Done{Err: text(err)} }

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
