// Package sim runs the real supervisor on a simulated machine, under faults
// drawn from a seed, and checks its invariants after every step. It touches
// nothing real, and a seed replays exactly.
package sim

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/check"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/machine"
	"github.com/st2/st2/sim/timeline"
)

// mostStepsAtOnce is more than one task can need, so a supervisor that takes
// that many for each without a second going by is spinning.
const mostStepsAtOnce = 20_000

// run is one simulation: a timeline, and a host on it with its checker.
type run struct {
	line    *timeline.Timeline
	host    *machine.Machine
	checker *check.Checker
	// fleet is the catalog as its author last meant it.
	fleet Fleet
	// listeners hear each fact after the checker has.
	listeners []func(fact.Fact)
	steps     int
}

func newRun(line *timeline.Timeline, fleet Fleet, c machine.Config) *run {
	fleet.Agents = slices.Clone(fleet.Agents)
	r := &run{line: line, fleet: fleet}
	c.Host, c.Line, c.Note = fleet.Host, line, r.note
	r.host = machine.New(c)
	r.checker = check.New(check.Config{
		Host: fleet.Host, Settings: fleet.Settings, Audit: c.Audit, Foreign: c.Foreign, Now: r.host.Now, Wall: r.host.Wall,
		SlowestStep: machine.SlowestStep, SlowestEvent: machine.SlowestEvent, PlantedPanic: machine.PlantedPanic,
	})
	r.listeners = append(r.listeners, r.runCouriers)
	r.host.Configure(fleet.Settings)
	return r
}

func (r *run) note(f fact.Fact) {
	if r.checker.Violation() != nil {
		return // A trace ends with the fact that broke the invariant.
	}
	r.checker.Note(f)
	for _, hear := range r.listeners {
		hear(f)
	}
}

func (r *run) traceTo(w io.Writer) {
	r.listeners = append(r.listeners, func(f fact.Fact) {
		if _, implied := f.(fact.Answered); !implied {
			fmt.Fprintf(w, "%11.6f  %s\n", r.host.Now().Seconds(), f)
		}
	})
}

// wait lets the host be awake for d, or until an invariant breaks.
func (r *run) wait(d time.Duration) {
	until, second, budget := r.host.Now()+d, time.Duration(-1), 0
	for r.checker.Violation() == nil {
		if !r.line.Step(r.host.OnTimeline(until)) && r.host.Now() >= until {
			return
		}
		if now := r.host.Now().Truncate(time.Second); now != second {
			second, budget = now, mostStepsAtOnce*(len(r.fleet.Agents)+1)
		}
		r.steps++
		if budget--; budget < 0 {
			r.checker.Fail(check.GoesQuiet, "the supervisor spins")
		}
	}
}

// settle gives a machine without faults the time to converge, and checks that
// it does and is then quiet.
func (r *run) settle() {
	audit := r.host.Audit
	r.wait(r.fleet.patience() + audit)
	r.checker.ExpectRest(r.host)
	r.wait(audit + audit/4)
	r.checker.ExpectChange()
}

// play runs a script, and takes a panic outside the actors for a violation.
func (r *run) play(script func()) *check.Violation {
	func() {
		defer func() {
			if reason := recover(); reason != nil {
				r.checker.Fail(check.NoBug, "%v\n%s", reason, debug.Stack())
			}
		}()
		script()
	}()
	return r.checker.Violation()
}

// agent returns an agent as its author last meant it, or nil.
func (r *run) agent(id spec.AgentID) *fact.Agent {
	if i := slices.IndexFunc(r.fleet.Agents, func(a *fact.Agent) bool { return a.ID == id }); i >= 0 {
		return r.fleet.Agents[i]
	}
	return nil
}

// mean notes what the author means an agent to be.
func (r *run) mean(a *fact.Agent) {
	if i := slices.IndexFunc(r.fleet.Agents, func(old *fact.Agent) bool { return old.ID == a.ID }); i >= 0 {
		r.fleet.Agents[i] = a
	} else {
		r.fleet.Agents = append(r.fleet.Agents, a)
	}
}

// commit waits for the catalog's lock, as an authoring command does.
func (r *run) commit(a *fact.Agent, interrupted bool, then func()) {
	if r.host.Commit(a, interrupted) {
		then()
		return
	}
	r.host.After(5*time.Millisecond, func() { r.commit(a, interrupted, then) })
}

// auditFor keeps the audits of a slow catalog from swamping its runs.
func auditFor(f *Fleet) time.Duration { return max(actors.DefaultAudit, (f.patience()-f.restTime())/8) }
