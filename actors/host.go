package actors

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// panicPause keeps an actor that always panics from spinning the host.
const panicPause = time.Second

// stage names what the host is waiting for.
type stage int

const (
	// draining waits for the effects of a host that panicked.
	draining stage = iota
	idle
	opening
	preparing
	observing
	recording
	relaying
	acting
	projecting
	// filing waits, at the end of a run that is not resident, for its faults to be told.
	filing
	finished
)

// request is what a pass is asked to cover.
type request struct {
	asked, full bool
	paths       map[string]struct{}
	tasks       map[spec.RuntimeID]struct{}
	replace     map[spec.RuntimeID]messages.Replace
}

func newRequest() request {
	return request{
		paths: map[string]struct{}{}, tasks: map[spec.RuntimeID]struct{}{},
		replace: map[spec.RuntimeID]messages.Replace{},
	}
}

func (r *request) add(w messages.Wake) {
	r.asked, r.full = true, r.full || w.Full || len(r.paths)+len(w.Paths) > mostPaths
	for _, path := range w.Paths {
		if !r.full {
			r.paths[path] = struct{}{}
		}
	}
	for _, id := range w.Tasks {
		r.tasks[id] = struct{}{}
	}
}

// host owns the snapshot and runs one pass at a time.
type host struct {
	plan   *Plan
	ledger *Ledger
	stage  stage
	// next gathers the requests that arrive during a pass.
	next request
	pass pass

	fleet     *spec.Fleet
	settings  spec.Settings
	tree      tree
	starts    starts
	report    passReport
	handovers handovers
	idle      idleChecks
	sweeps    sweeps
	// stopping and replacing hold the tasks whose ends a caller waits for.
	stopping  map[spec.RuntimeID]struct{}
	replacing map[spec.RuntimeID]messages.Replace

	audit, retry alarm
	pause        time.Duration
	lastPanic    moment
	tending      bool
}

func newHost(plan *Plan, ledger *Ledger) *host {
	return &host{
		plan: plan, ledger: ledger, next: newRequest(), tree: newTree(plan.Host), starts: newStarts(),
		report:   passReport{plan: plan},
		idle:     idleChecks{looking: map[spec.RuntimeID]messages.Replace{}, proved: map[spec.RuntimeID]messages.Generation{}},
		stopping: map[spec.RuntimeID]struct{}{}, replacing: map[spec.RuntimeID]messages.Replace{},
	}
}

func (h *host) Step(now messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.Begin:
		return h.begin()
	case messages.Wake:
		h.next.add(m)
	case messages.EventsLost:
		h.next.add(messages.Wake{Full: true})
	case messages.Replace:
		return h.askReplace(m)
	case messages.Due:
		return slices.Concat(h.due(m), h.custodyDue(now, m), h.sweepDue(now, m))
	case messages.Swept:
		return h.swept(now, m)
	case messages.Panicked:
		return h.panicked(now, m)
	case messages.Unanswered:
		return effects{tell(messages.RouterActor, m)}
	case messages.WatchDegraded:
		h.report.degraded(m)
	case messages.Diagnostics:
		h.report.lines.Add(m)
	case messages.Tended:
		h.tending = false
		h.report.lines.Add(m.Diagnostics)
	case messages.Archived:
		h.report.archived(m)
	case messages.Stirred:
		return tellServices(m)
	case messages.Looked:
		return h.looked(m)
	case messages.Booted:
		h.starts.booted(m.Agents)
		return h.callQueued(now)
	case messages.Outcome:
		return h.hear(m)
	case messages.Drained:
		return h.drained(now, m)
	default:
		return h.stepPass(now, m)
	}
	return nil
}

func (h *host) begin() effects {
	h.next.add(messages.Wake{Full: true})
	out := effects{
		messages.Spawn{Actor: messages.FaultKeeperActor, Under: messages.HostActor},
		messages.Spawn{Actor: messages.RouterActor, Under: messages.HostActor},
	}
	if h.plan.resident() {
		for _, c := range Contracts {
			out = append(out, messages.Spawn{Actor: c.Actor(), Under: messages.HostActor})
		}
		for _, s := range services {
			out = append(out, messages.Spawn{Actor: serviceActor(s.name), Under: messages.HostActor})
		}
	}
	return out
}

// drained is the only place where a pass starts or ends.
func (h *host) drained(now messages.Instant, m messages.Drained) effects {
	switch h.stage {
	case draining:
		h.stage = idle
		return effects{messages.ClosePass{}}
	case acting:
		return h.afterActing(now)
	case projecting:
		return h.closePass(now)
	case idle:
		return h.whileIdle(now, m)
	case filing:
		if m.Idle {
			h.stage = finished
			return append(h.report.announce(), messages.Finish{})
		}
	}
	return nil
}

func (h *host) whileIdle(now messages.Instant, m messages.Drained) effects {
	switch {
	case h.next.asked:
		return h.openPass()
	case h.plan.resident():
		return h.report.announce()
	case !m.Idle || len(h.stopping) > 0 || len(h.starts.queue) > 0 || h.sweeps.busy():
		return nil
	case h.sweeps.owed:
		return h.sweep(now)
	}
	h.stage = filing
	return effects{h.brief(h.plan.Mode == Once)}
}

func (h *host) brief(review bool) messages.Effect {
	b := messages.Briefing{
		Fleet: h.fleet, Review: review, Raise: h.report.raise, End: h.report.end, Whole: h.report.whole, Strays: h.report.strays,
	}
	h.report.raise, h.report.end, h.report.whole, h.report.strays = nil, nil, false, nil
	return tell(messages.FaultKeeperActor, b)
}

func (h *host) due(m messages.Due) effects {
	audit, retry := h.audit.rings(m), h.retry.rings(m)
	if audit || retry {
		h.next.add(messages.Wake{Full: true})
	}
	return h.starts.due(m)
}

// panicked reports the panic. A full pass then gives the reset actor all that it needs.
func (h *host) panicked(now messages.Instant, m messages.Panicked) effects {
	h.report.panicked(m)
	if m.Actor.Role == messages.TaskRole {
		delete(h.stopping, spec.RuntimeID(m.Actor.Name))
	}
	again := h.lastPanic.set && !h.lastPanic.lasted(now, panicPause)
	h.lastPanic = at(now)
	if !h.plan.resident() {
		return nil
	}
	if again {
		return h.retry.setFor(now, now.Add(panicPause))
	}
	h.next.add(messages.Wake{Full: true})
	return nil
}

func (h *host) askReplace(r messages.Replace) effects {
	_, running := h.replacing[r.Task]
	_, looking := h.idle.looking[r.Task]
	_, inPass := h.pass.replace[r.Task]
	if _, queued := h.next.replace[r.Task]; running || looking || inPass || queued {
		return effects{messages.AnswerReplace{Request: r, Refusal: "it is already being replaced"}}
	}
	h.next.add(messages.Wake{Tasks: []spec.RuntimeID{r.Task}})
	h.next.replace[r.Task] = r
	delete(h.idle.proved, r.Task)
	return nil
}

func (h *host) hear(o messages.Outcome) effects {
	h.report.hear(o)
	if h.stage == draining {
		return nil // Its task was dismissed when the host panicked, so nothing more will come of it.
	}
	h.starts.hear(o, h.tree.depth(o.Agent))
	if o.Verdict == messages.Stopping {
		h.stopping[o.ID] = struct{}{}
	} else {
		delete(h.stopping, o.ID)
	}
	if o.Verdict == messages.Stopped && o.Agent == nil && len(h.handovers.open) > 0 && !h.plan.resident() {
		h.next.add(messages.Wake{}) // Its agent may be ready for release.
	}
	if o.Verdict == messages.Stopped && o.Agent == nil {
		h.wakeOwner(h.tree.strays[o.ID])
	}
	if _, ok := h.replacing[o.ID]; !ok {
		return nil
	}
	refusal := o.NotReplaced
	switch {
	case refusal != "" || o.Verdict == messages.Started || o.Verdict == messages.Restarted:
	case o.Verdict == messages.Stopping || o.Verdict == messages.Queued || (o.Late && o.Err == ""):
		return nil
	default:
		refusal = fmt.Sprintf("it was not relaunched: %s", o.Reason)
	}
	return effects{h.answerReplace(o.ID, refusal)}
}

func (h *host) answerReplace(id spec.RuntimeID, refusal string) messages.Effect {
	r := h.replacing[id]
	delete(h.replacing, id)
	return messages.AnswerReplace{Request: r, Refusal: refusal}
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
