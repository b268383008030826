package actors

import (
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// journal gathers what the host will tell the operator and the desk.
type journal struct {
	plan   *Plan
	report messages.Report
	raise  []messages.Fault
	end    []messages.Ending
	// whole and strays are for the next Briefing.
	whole  bool
	strays []messages.Observation
	// said and saidBefore hold the lines that stood in this audit period and
	// the one before. A line that keeps standing is printed once.
	said, saidBefore map[string]struct{}
	// blind holds the wake sources that have said that they are degraded.
	blind []string
}

// The conditions that a running task disproves, and those that a recovered one does.
var (
	endedByRunning  = []messages.FaultKind{launchFailedKind, refusedKind, unprovenKind, stopFailedKind}
	endedByRecovery = append([]messages.FaultKind{crashKind, crashLoopKind}, endedByRunning...)
)

func (j *journal) hear(o messages.Outcome) {
	j.report.Outcomes = append(j.report.Outcomes, o)
	if o.Err != "" {
		j.report.Errors = append(j.report.Errors, o.Err)
	}
	if o.Agent == nil || j.plan.Mode == Teardown {
		return
	}
	switch o.Verdict {
	case messages.Adopted, messages.Started, messages.Restarted:
		kinds := endedByRunning
		if o.Recovered {
			kinds = endedByRecovery
		}
		j.end = append(j.end, messages.Ending{Task: o.ID, Kinds: kinds})
	case messages.Down, messages.Stopped, messages.Collected:
		if o.Agent.Desired.State != spec.Running {
			j.end = append(j.end, messages.Ending{Task: o.ID})
		}
	case messages.Refused:
		fault := j.plan.fault(o.Target, o.Refusal.Class, refusedKind, "is not launched", o.Reason)
		if o.Refusal.Recovery != nil {
			fault.Recovery = o.Refusal.Recovery
		}
		j.raise = append(j.raise, fault)
	case messages.Parked:
		if !o.GaveUp {
			// The park may have outlasted its fault, which a suspension or a deleted file ends.
			fault := j.plan.fault(o.Target, messages.TaskFault, crashLoopKind, "parked", "It is still parked.")
			fault.Recovery = j.plan.UnparkCommand(o.ID)
			j.raise = append(j.raise, fault)
		}
	case messages.StopFailed:
		j.raise = append(j.raise, j.plan.fault(o.Target, messages.LifecycleFault, stopFailedKind, "cannot be stopped", o.Err))
	}
}

// survey notes the agents that a full pass leaves alone.
func (j *journal) survey(fleet *spec.Fleet) {
	if len(j.plan.Only) > 0 {
		return
	}
	j.report.Full, j.report.OtherHost, j.report.Unrunnable = true, nil, nil
	for _, a := range fleet.Agents() {
		switch {
		case a.Host != j.plan.Host:
			j.report.OtherHost = append(j.report.OtherHost, a.Identity)
		case declared(fleet, a.ID) == nil:
			j.report.Errors = append(j.report.Errors,
				fmt.Sprintf("agent ID '%s' is declared twice, so it is left alone; `st2 validate` names the files", a.ID))
		case !a.Runnable() && a.Desired.State == spec.Running && j.plan.Mode != Teardown:
			j.report.Unrunnable = append(j.report.Unrunnable, a.Identity)
		}
	}
}

func (j *journal) warn(line string) { j.report.Warnings = append(j.report.Warnings, line) }

func (j *journal) fail(line string) { j.report.Errors = append(j.report.Errors, line) }

func (j *journal) skipped(why string) {
	j.report.Skipped, j.report.Full = why, false
	j.report.Errors = append(j.report.Errors, why)
}

func (j *journal) unparked(id spec.RuntimeID) {
	j.report.Unparked = append(j.report.Unparked, id)
	j.end = append(j.end, messages.Ending{Task: id, Kinds: []messages.FaultKind{crashLoopKind}})
}

func (j *journal) notParked(id spec.RuntimeID) {
	j.warn(fmt.Sprintf("unpark '%s': not parked; nothing to recover", id))
}

func (j *journal) degraded(m messages.WatchDegraded) {
	if !slices.Contains(j.blind, m.Source) {
		j.blind = append(j.blind, m.Source)
		j.warn(fmt.Sprintf("cannot watch %s: %s; changes there wait for the audit, every %s", m.Source, m.Reason, j.plan.Audit))
	}
}

func (j *journal) tended(m messages.Tended) {
	j.report.Archived = append(j.report.Archived, m.Archived...)
	j.report.Add(m.Diagnostics)
}

func (j *journal) panicked(m messages.Panicked) {
	cause := fmt.Sprintf("actor %s panicked: %s", m.Actor, m.Reason)
	j.report.Errors = append(j.report.Errors, cause)
	j.raise = append(j.raise, messages.Fault{
		FaultKey: messages.FaultKey{Class: messages.LifecycleFault, Kind: panicKind},
		Summary:  "panic: the supervisor on " + string(j.plan.Host) + " hit a bug",
		Cause:    cause + ". It was reset, and no task was disturbed.",
		Recovery: j.plan.command("doctor"),
	})
}

// announce hands over the report, less the lines that have been said.
func (j *journal) announce() effects {
	r := j.report
	j.report = messages.Report{}
	if r.Full || j.said == nil {
		j.saidBefore, j.said = j.said, map[string]struct{}{}
	}
	r.Warnings, r.Errors = slices.DeleteFunc(r.Warnings, j.repeats), slices.DeleteFunc(r.Errors, j.repeats)
	if j.plan.resident() && !r.Full && r.Skipped == "" && len(r.Outcomes)+len(r.Warnings)+len(r.Errors)+len(r.Archived)+len(r.Released) == 0 {
		return nil
	}
	return effects{messages.Announce{Report: r}}
}

func (j *journal) repeats(line string) bool {
	_, now := j.said[line]
	_, before := j.saidBefore[line]
	j.said[line] = struct{}{}
	return now || before
}
