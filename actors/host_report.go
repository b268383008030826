package actors

import (
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// passReport gathers what the host will tell the operator and the fault keeper.
type passReport struct {
	plan  *Plan
	lines messages.Report
	raise []messages.Fault
	end   []messages.Ending
	// whole and strays are for the next Briefing.
	whole  bool
	strays []messages.Observation
	// said and saidBefore hold the lines that stood in this audit period and
	// the one before. A line that keeps standing is printed once.
	said, saidBefore map[string]struct{}
	// blind holds the wake sources that have said that they are degraded.
	blind []string
}

func (p *passReport) hear(o messages.Outcome) {
	p.lines.Outcomes = append(p.lines.Outcomes, o)
	p.lines.Events = append(p.lines.Events, o.Events...)
	if o.Err != "" {
		p.fail(o.Err)
	}
	if o.Agent == nil || p.plan.Mode == Teardown {
		return
	}
	if o.Lasting != nil {
		p.raise = append(p.raise, *o.Lasting)
	}
	switch o.Verdict {
	case messages.Adopted, messages.Started, messages.Restarted:
		proof := messages.Runs
		if o.Recovered {
			proof = messages.StaysUp
		}
		p.end = append(p.end, messages.Ending{Task: o.ID, Proof: proof})
	case messages.Down, messages.Stopped, messages.Collected:
		if o.Agent.Desired.State != spec.Running {
			p.end = append(p.end, messages.Ending{Task: o.ID})
		}
	case messages.Asleep:
		p.end = append(p.end, messages.Ending{Task: o.ID, Asleep: true})
	case messages.Refused:
		fault := p.plan.fault(o.Target, messages.LaunchRefusedKind, "is not launched", o.Reason)
		fault.Class = o.Refusal.Class
		if o.Refusal.Recovery != nil {
			fault.Recovery = o.Refusal.Recovery
		}
		p.raise = append(p.raise, fault)
	case messages.StopFailed:
		p.raise = append(p.raise, p.plan.fault(o.Target, messages.StopFailedKind, "cannot be stopped", o.Err))
	}
}

// survey notes the agents that a full pass leaves alone.
func (p *passReport) survey(fleet *spec.Fleet) {
	if len(p.plan.Only) > 0 {
		return
	}
	p.lines.Full, p.lines.OtherHost, p.lines.Unrunnable = true, nil, nil
	for _, a := range fleet.Agents() {
		switch {
		case a.Host != p.plan.Host:
			p.lines.OtherHost = append(p.lines.OtherHost, a.Identity)
		case declared(fleet, a.ID) == nil:
			p.lines.Errors = append(p.lines.Errors,
				fmt.Sprintf("agent ID '%s' is declared twice, so it is left alone; `st2 validate` names the files", a.ID))
		case !a.Runnable() && a.Desired.State == spec.Running && p.plan.Mode != Teardown:
			p.lines.Unrunnable = append(p.lines.Unrunnable, a.Identity)
		}
	}
}

func (p *passReport) warn(line string) { p.lines.Warnings = append(p.lines.Warnings, line) }

func (p *passReport) fail(line string) {
	p.lines.Errors, p.lines.Unfinished = append(p.lines.Errors, line), p.plan.Mode == Teardown
}

func (p *passReport) skipped(why string) {
	p.lines.Skipped, p.lines.Full = why, false
	p.lines.Errors = append(p.lines.Errors, why)
}

func (p *passReport) unparked(id spec.RuntimeID) {
	p.lines.Unparked = append(p.lines.Unparked, id)
	p.end = append(p.end, messages.Ending{Task: id, Kinds: []messages.FaultKind{messages.CrashLoopKind}})
}

func (p *passReport) notParked(id spec.RuntimeID) {
	p.warn(fmt.Sprintf("unpark '%s': not parked; nothing to recover", id))
}

func (p *passReport) degraded(m messages.WatchDegraded) {
	if !slices.Contains(p.blind, m.Source) {
		p.blind = append(p.blind, m.Source)
		p.warn(fmt.Sprintf("cannot watch %s: %s; changes there wait for the audit, every %s", m.Source, m.Reason, spec.FormatDuration(p.plan.Audit)))
	}
}

func (p *passReport) archived(m messages.Archived) {
	p.lines.Archived = append(p.lines.Archived, m.Agents...)
	p.lines.Add(m.Diagnostics)
}

func (p *passReport) panicked(m messages.Panicked) {
	p.fail(m.String())
	if m.Parent == messages.HostActor {
		p.raise = append(p.raise, p.plan.panicFault("", m))
	}
}

// announce hands over the report, less the lines that have been said.
func (p *passReport) announce() effects {
	r := p.lines
	p.lines = messages.Report{}
	if r.Full || p.said == nil {
		p.saidBefore, p.said = p.said, map[string]struct{}{}
	}
	r.Warnings, r.Errors = slices.DeleteFunc(r.Warnings, p.repeats), slices.DeleteFunc(r.Errors, p.repeats)
	if p.plan.resident() && !r.Full && r.Skipped == "" && len(r.Outcomes)+len(r.Warnings)+len(r.Errors)+len(r.Archived)+len(r.Released) == 0 {
		return nil
	}
	return effects{messages.Announce{Report: r}}
}

func (p *passReport) repeats(line string) bool {
	_, now := p.said[line]
	_, before := p.saidBefore[line]
	p.said[line] = struct{}{}
	return now || before
}
