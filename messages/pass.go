package messages

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// Wake asks the host for a pass. Requests that arrive during one merge into the next.
type Wake struct {
	// Full covers every file and every task.
	Full bool
	// Paths are files or folders to read again.
	Paths []string
	Tasks []spec.RuntimeID
}

// Replace asks the host to stop a live task and launch it afresh. With a
// Generation, any other one is left alone.
type Replace struct {
	Task       spec.RuntimeID
	Generation GenerationID
	// WhenIdle refuses it unless the task is proved idle.
	WhenIdle bool
	// Ticket lets the asker tell its answer from another's.
	Ticket uint64
}

// The host's steps through a pass, in order.
type (
	// OpenPass takes the shared catalog lock, reads the fences and refreshes
	// the snapshot: all of it with Full or a moved generation, else only Paths.
	// Answer: PassOpened.
	OpenPass struct {
		passTask
		Full  bool
		Paths []string
		// Verify lists declarations to read again only if their stat has changed.
		Verify []string
		// Unparks also collects the operator's unpark requests.
		Unparks bool
	}
	// Prepare renders workspaces and checks hooks. Answer: Prepared.
	Prepare struct {
		passTask
		Agents []*spec.Agent
	}
	// Observe gathers evidence about Targets, and with Strays about every other
	// task that this scope launched. Answer: Observed.
	Observe struct {
		passTask
		Targets   []Target
		Strays    bool
		Handovers []Handover
		// Halt also records, in one write, that every live target is about to be stopped.
		Halt bool
		// Whole counts as a stray every task that is no target, even if it is declared.
		Whole bool
	}
	// Project brings sessions' names and tags up to date. Answer: Projected.
	Project struct {
		passTask
		Targets []Target
	}
	// ClosePass releases the lock and abandons any gate that is still shut.
	ClosePass struct{}
	// Announce shows the operator what passes have done.
	Announce struct{ Report Report }
	// Tend does the audit's housekeeping, such as capping logs. Answer: Tended.
	Tend struct {
		task
		Running []Target
	}
	// Sweep signals what ended launches have left outside their groups, and kills
	// what has been there for Grace. Answer: Swept.
	Sweep struct {
		task
		Now   Instant
		Grace time.Duration
		// All also counts as ended the launches that have no record.
		All bool
	}
	// CheckBoot asks which harnesses have finished starting. Answer: Booted.
	CheckBoot struct {
		task
		Agents []*spec.Agent
	}
	// AnswerReplace ends a Replace, successfully unless it has a Refusal.
	AnswerReplace struct {
		Request Replace
		Refusal string
		// NotIdle means that asking again later may succeed.
		NotIdle bool
	}
	// Finish ends a run that is not resident.
	Finish struct{}
)

// Their answers.
type (
	// PassOpened holds the snapshot, or in Blocked why there can be no pass.
	PassOpened struct {
		Blocked  string
		Fleet    *spec.Fleet
		Settings spec.Settings
		// Changed lists, sorted, the agents that appeared, changed or vanished.
		Changed []spec.AgentID
		// Committed means that one of st2's own edits is among the causes.
		Committed bool
		Unparks   []spec.RuntimeID
		// Registers is nil unless the catalog is synced. With Unsaved, they need a RecordCustody.
		Registers *Registers
		Unsaved   bool
		// Partial means that some file or folder could not be read, so that a
		// task which seems undeclared may not be.
		Partial bool
		Flaws   []Flaw
		Diagnostics
	}
	// Prepared says which agents must not be launched, and why.
	Prepared struct {
		Refusals map[spec.AgentID]Refusal
		Diagnostics
	}
	// Observed has one Observation for each target, in order. Err means that
	// the runtime could not be read at all.
	Observed struct {
		Targets, Strays []Observation
		// Doubts describes the undeclared tasks that may or may not run.
		Doubts []string
		// Unswept means that a launch has ended, and may have left something outside its group.
		Unswept bool
		// Doubted holds their owners.
		Doubted   []spec.AgentID
		Handovers []HandoverSeen
		Err       string
	}
	// Projected lists the patches that failed.
	Projected struct{ Diagnostics }
	// Tended lists what housekeeping could not do.
	Tended struct{ Diagnostics }
	// Swept describes what has yet to be seen gone.
	Swept struct{ Left []string }
	// Booted lists the harnesses that have reported a state since their launch.
	Booted struct{ Agents []spec.AgentID }
)

// Flaw is an agent whose file does not load, or that a slip has left with nothing to launch.
type Flaw struct {
	// Agent is as much as could be read.
	Agent *spec.Agent
	Why   string
}

// Refusal is a reason not to launch an agent, with the command that lifts it.
type Refusal struct {
	Class    FaultClass
	Reason   string
	Recovery []string
}

// Diagnostics are lines for the operator.
type Diagnostics struct{ Warnings, Errors []string }

// Add appends another's lines.
func (d *Diagnostics) Add(more Diagnostics) {
	d.Warnings = append(d.Warnings, more.Warnings...)
	d.Errors = append(d.Errors, more.Errors...)
}

// Report is what one pass, or a whole run that is not resident, has done.
type Report struct {
	Outcomes              []Outcome
	Unparked              []spec.RuntimeID
	OtherHost, Unrunnable []spec.Identity
	Archived, Released    []spec.Identity
	// Events go to the history.
	Events []Event
	// Full means that every task was covered.
	Full bool
	// Unfinished means that a teardown may have left something running.
	Unfinished bool
	// Skipped says why a pass could not be made.
	Skipped string
	Diagnostics
}

// StrayOwners returns the agents that may still have a task which they no longer declare.
func (o Observed) StrayOwners() map[spec.AgentID]bool {
	owners := map[spec.AgentID]bool{}
	for _, seen := range o.Strays {
		owners[seen.Owner] = true
	}
	for _, id := range o.Doubted {
		owners[id] = true
	}
	return owners
}

func (ClosePass) effect()     {}
func (Announce) effect()      {}
func (AnswerReplace) effect() {}
func (Finish) effect()        {}

func (Diagnostics) message() {}
func (Wake) message()        {}
func (Replace) message()     {}
func (PassOpened) message()  {}
func (Prepared) message()    {}
func (Observed) message()    {}
func (Projected) message()   {}
func (Tended) message()      {}
func (Swept) message()       {}
func (Booted) message()      {}

// Eventful reports whether a resident's pass is worth printing.
func (r Report) Eventful() bool {
	return len(r.Warnings)+len(r.Errors)+len(r.Unparked)+len(r.Archived)+len(r.Released) > 0 ||
		slices.ContainsFunc(r.Outcomes, func(o Outcome) bool {
			switch o.Verdict {
			case Started, Restarted, Stopped, Collected:
				return true
			}
			return o.GaveUp || o.Verdict == Asleep && o.Late
		})
}
