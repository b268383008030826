// Package check holds the supervisor's invariants. It judges the facts of one
// machine as they happen, and shares no logic with the actors: it knows what
// the files really say and which processes really run.
package check

import (
	"fmt"
	"maps"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/fact"
)

// Invariant names a promise.
type Invariant string

// The promises.
const (
	OneGeneration  Invariant = "one live generation per task"
	Undisturbed    Invariant = "no healthy task is disturbed"
	OwnTasks       Invariant = "a command acts for its own catalog and host"
	NothingLeft    Invariant = "nothing that a task started outlives it"
	OnlyWanted     Invariant = "only what is wanted is launched"
	RetirementWins Invariant = "no launch after a retirement commits"
	BudgetKept     Invariant = "restart budgets are kept"
	FewStarting    Invariant = "no more harnesses boot at once than max-starting"
	OnePass        Invariant = "passes never overlap"
	Coalesced      Invariant = "events are coalesced within bounds"
	Prompt         Invariant = "an exit or an edit is acted on at once"
	SettledLast    Invariant = "only retirement settles an inbox, after every stop"
	ReportedOnce   Invariant = "each fault is reported once"
	Escalated      Invariant = "a fault climbs only past a supervisor that fails it"
	CommandsEnd    Invariant = "a command ends, having done its job"
	Stays          Invariant = "a full disk does not keep st2 up from running"
	NoBug          Invariant = "nothing panics by itself"
	Converges      Invariant = "the fleet converges once the faults stop"
	GoesQuiet      Invariant = "a converged fleet is quiet"
)

// Violation is a broken invariant.
type Violation struct {
	Invariant Invariant
	At        time.Duration
	Detail    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("broke %q at %s: %s", v.Invariant, v.At, v.Detail)
}

// Config is what a checker must know of its machine.
type Config struct {
	Host     spec.Host
	Settings fact.Settings
	Audit    time.Duration
	// Foreign means that pty is not st2's own, and does not say what a terminal runs.
	Foreign bool
	// Now is the machine's elapsed time.
	Now func() time.Duration
	// Wall is its wall clock.
	Wall func() time.Time
	// A step takes at most SlowestStep, and an event SlowestEvent.
	SlowestStep, SlowestEvent time.Duration
	// PlantedPanic is the reason of the panics that are no bug.
	PlantedPanic string
}

// Checker watches one machine.
type Checker struct {
	Config
	violation *Violation

	// files is what the declarations say now.
	files    catalog
	agents   map[spec.AgentID]*agent
	tasks    map[spec.RuntimeID]*task
	doings   map[spec.AgentID]*doings
	sleepers map[spec.RuntimeID]*sleeper
	faults   faultBook
	queue    jobBook
	slots    slotBook
	ownership
	run *run
	// happenings is what the history is judged by.
	happenings happenings
	tries      tries
	// upsetAt is the last failed step, panic or power cut. Where it excuses
	// something, the supervisor may have been kept from knowing better.
	upsetAt, steppedAt, fencedAt stamp
	// failedAt is upsetAt without the panics.
	failedAt stamp
	quiet    *quiet
}

// catalog is the declarations that can be read.
type catalog struct {
	agents map[spec.AgentID]*fact.Agent
	fenced bool
}

// agent is the history of one ID.
type agent struct {
	// editedAt is the last change to its file; retiredAt, the last to undo a retirement.
	editedAt, retiredAt stamp
	// withdrawn means that its last change was a commit that does not want it running.
	withdrawn bool
	// supervisors holds everyone that it has ever been declared under.
	supervisors []spec.AgentID
	unfit       bool
	unfitAt     stamp
}

// stamp is the time of something that may not have happened.
type stamp struct {
	at  time.Duration
	set bool
}

func (s stamp) since(t time.Duration) bool { return s.set && s.at >= t }

// New returns a checker for a machine on which nothing has happened yet.
func New(c Config) *Checker {
	return &Checker{
		Config: c, happenings: happenings{}, files: catalog{agents: map[spec.AgentID]*fact.Agent{}},
		agents: map[spec.AgentID]*agent{}, tasks: map[spec.RuntimeID]*task{}, faults: newFaultBook(), queue: newJobBook(),
		doings: map[spec.AgentID]*doings{}, sleepers: map[spec.RuntimeID]*sleeper{},
	}
}

// Violation returns the first broken invariant, or nil.
func (c *Checker) Violation() *Violation { return c.violation }

// Fail records a broken invariant, unless an earlier one stands.
func (c *Checker) Fail(invariant Invariant, format string, args ...any) {
	if c.violation == nil {
		c.violation = &Violation{Invariant: invariant, At: c.Now(), Detail: fmt.Sprintf(format, args...)}
	}
}

func (c *Checker) stamp() stamp { return stamp{at: c.Now(), set: true} }

// slack covers a chain of steps and one late event.
func (c *Checker) slack() time.Duration { return c.SlowestEvent + 40*c.SlowestStep }

// Note judges one fact.
func (c *Checker) Note(f fact.Fact) {
	switch f := f.(type) {
	case fact.Declared:
		c.declared(f)
	case fact.Fenced:
		c.files.fenced, c.fencedAt = f.Standing, c.stamp()
	case fact.Failed, fact.PowerCut:
		c.upsetAt, c.failedAt = c.stamp(), c.stamp()
	case fact.Panicked:
		c.upsetAt = c.stamp()
	case fact.ClockStepped:
		c.steppedAt = c.stamp()
	case fact.Unfit:
		a := entry(c.agents, f.Agent)
		a.unfit, a.unfitAt = !f.Over, c.stamp()
	}
	c.noteRun(f)
	c.notePrompt(f)
	c.noteDoings(f)
	c.noteFault(f)
	c.noteSleep(f)
	c.noteProcess(f)
	c.noteOwnership(f)
	c.noteHistory(f)
	c.noteJobs(f)
	c.noteProvider(f)
	c.noteSlots(f)
	c.noteQuiet(f)
}

func (c *Checker) declared(f fact.Declared) {
	a := entry(c.agents, f.ID)
	if old := c.files.agents[f.ID]; old != nil && old.State == spec.Retired {
		a.retiredAt = c.stamp()
	}
	a.editedAt, a.withdrawn = c.stamp(), f.Committed && f.Agent.State != spec.Running
	if c.run != nil && c.run.sharesFiles {
		c.files.agents, c.run.sharesFiles = maps.Clone(c.files.agents), false
	}
	if f.Agent == nil {
		a.supervisors = append(a.supervisors, f.Supervisor)
		delete(c.files.agents, f.ID)
		return
	}
	c.files.agents[f.ID] = f.Agent
	a.supervisors = append(a.supervisors, f.Agent.Supervisor)
}

// local returns a task's declaration if it is declared for this host.
func (c *Checker) local(in catalog, p fact.Program) (*fact.Agent, *fact.Task) {
	if a := in.agents[p.Agent]; a.Task(p.Task) != nil && a.Host == c.Host {
		return a, a.Task(p.Task)
	}
	return nil, nil
}

func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
