package actors

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// panicMemory is how long after the last panic its fault ends.
const panicMemory = 10 * time.Minute

const interrupted = "the replacement was interrupted"

// pass is the pass in progress.
type pass struct {
	request
	// targets holds the covered tasks, those of one agent side by side.
	targets []messages.Target
	// taskless holds the covered agents that have no task to observe.
	taskless []*spec.Agent
	// strays covers the undeclared tasks too; with partial, they may only seem so.
	strays, partial bool
	strayOwners     map[spec.AgentID]bool
	refusals        map[spec.AgentID]messages.Refusal
	// running and stale hold the targets seen alive, and those with old metadata.
	running, stale []messages.Target
	// ended is what the services will be told.
	ended messages.PassEnded
	// leaving means that some agent has moved away; evidence waits while custody is recorded.
	leaving, unsaved bool
	evidence         messages.Observed
	entries          messages.Register
}

func (h *host) openPass() effects {
	h.pass, h.next, h.stage = pass{request: h.next}, newRequest(), opening
	h.starts.beginPass()
	if h.pass.full {
		return effects{messages.OpenPass{Full: true, Unparks: h.plan.resident()}}
	}
	// Never launch from a stale snapshot: each covered declaration is checked.
	open := messages.OpenPass{Paths: sortedKeys(h.pass.paths), Unparks: h.plan.resident()}
	for _, id := range sortedKeys(h.pass.tasks) {
		if t := h.tree.tasks[id]; t.Agent != nil {
			open.Verify = append(open.Verify, t.Agent.Source.Path)
		}
	}
	return effects{open}
}

func (h *host) stepPass(now messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.PassOpened:
		if h.stage == opening {
			return h.opened(now, m)
		}
	case messages.Prepared:
		if h.stage == preparing {
			h.report.lines.Add(m.Diagnostics)
			h.pass.refusals = m.Refusals
			return h.observe()
		}
	case messages.Observed:
		if h.stage == relaying {
			return h.relayObserved(m)
		}
		if h.stage == observing {
			return h.settleCustody(now, m)
		}
	case messages.CustodyRecorded:
		if h.stage == recording {
			return h.custodyRecorded(now, m)
		}
	case messages.Projected:
		h.report.lines.Add(m.Diagnostics)
	}
	return nil
}

func (h *host) opened(now messages.Instant, m messages.PassOpened) effects {
	if h.plan.Mode != Relay {
		h.report.lines.Add(m.Diagnostics)
	}
	switch {
	case m.Blocked != "":
		return h.skipPass(now, m.Blocked)
	case h.plan.Undeclared && m.Partial:
		return h.skipPass(now, "cannot tell which tasks are undeclared until every declaration loads")
	}
	h.fleet, h.settings, h.pass.partial = m.Fleet, m.Settings, m.Partial
	h.ledger.catalog = catalogView{m.Fleet, m.Settings, m.Flaws}
	if h.plan.Mode == Relay {
		return h.relay()
	}
	for _, id := range m.Unparks {
		h.unpark(now, id)
	}
	if h.tree.clashed && len(m.Changed) > 0 && !h.pass.full {
		// A clash can end through a change to the other party.
		h.next.add(messages.Wake{Full: true})
	}
	h.pass.ended = messages.PassEnded{Full: h.pass.full, Changed: len(m.Changed) > 0, Edited: m.Changed, Synced: m.Registers != nil}
	h.reviewCustody(m)
	changed := m.Changed
	if h.pass.full {
		changed = h.tree.everyone(h.fleet)
		h.report.survey(h.fleet)
		if h.plan.Mode == Once && len(h.plan.Only) == 0 { // A resident has its flawWatch.
			h.report.raise = append(h.report.raise, h.plan.flawFaults(m.Flaws)...)
		}
	}
	growth := h.tree.update(h.fleet, changed, h.pass.full)
	h.report.lines.Errors = append(h.report.lines.Errors, growth.clashes...)
	if len(changed) > 0 {
		h.ledger.places.keepOnly(h.tree.tasks)
	}
	for _, id := range growth.dismissed {
		delete(h.stopping, id)
	}
	if !h.pass.full {
		growth.agents = h.putOffUnread(growth.agents, m.Changed)
	}
	h.cover(growth)
	if agents := h.toPrepare(); len(agents) > 0 {
		h.stage = preparing
		return append(growth.effects, messages.Prepare{Agents: agents})
	}
	return append(growth.effects, h.observe()...)
}

// putOffUnread leaves to the next pass the agents that have only moved with
// their supervisor, because this one has not checked their files.
func (h *host) putOffUnread(agents []*spec.Agent, changed []spec.AgentID) []*spec.Agent {
	return slices.DeleteFunc(agents, func(a *spec.Agent) bool {
		if _, read := slices.BinarySearch(changed, a.ID); read {
			return false
		}
		for _, task := range a.Tasks {
			h.next.add(messages.Wake{Tasks: []spec.RuntimeID{task.RuntimeID}})
		}
		return len(a.Tasks) > 0
	})
}

func (h *host) unpark(now messages.Instant, id spec.RuntimeID) {
	a := h.ledger.accounts[id]
	if a == nil || !a.parked {
		h.report.notParked(id)
		return
	}
	a.budget = budget{}
	h.report.lines.Events = append(h.report.lines.Events, taskEvent(messages.UnparkedEvent, h.tree.tasks[id], "was unparked"))
	h.report.unparked(id)
	if !h.pass.full {
		h.next.add(messages.Wake{Tasks: []spec.RuntimeID{id}}) // This pass has not checked its file.
	}
}

// cover decides which tasks the pass accounts for.
func (h *host) cover(g growth) {
	p := &h.pass
	p.strays = h.plan.Leaving != "" || len(h.plan.Only) == 0 && (p.full || p.leaving || g.lostTasks)
	if h.plan.Undeclared {
		return
	}
	named, whole := sortedKeys(p.tasks), g.agents
	if len(h.plan.Only) > 0 && p.full {
		named, whole = h.plan.Only, nil
	}
	covered := make(map[spec.AgentID][]spec.RuntimeID, len(whole)+len(named))
	for _, a := range whole {
		covered[a.ID] = nil
		if p.targets = append(p.targets, h.tree.targets(a, nil)...); len(a.Tasks) == 0 {
			p.taskless = append(p.taskless, a)
		}
	}
	var partial []*spec.Agent
	for _, id := range named {
		t, known := h.tree.tasks[id]
		if t.Agent == nil {
			p.strays = p.strays || known
			continue
		}
		ids, seen := covered[t.Agent.ID]
		if !seen {
			partial = append(partial, t.Agent)
		}
		if !seen || ids != nil {
			covered[t.Agent.ID] = append(ids, id)
		}
	}
	for _, a := range partial {
		p.targets = append(p.targets, h.tree.targets(a, h.withCompanions(a, covered[a.ID]))...)
	}
	withdrawn := func(a *spec.Agent) bool { return h.withdrawn(a.ID) }
	p.strays = p.strays || len(h.plan.Only) == 0 && (slices.ContainsFunc(whole, withdrawn) || slices.ContainsFunc(partial, withdrawn))
}

// withCompanions widens a choice of tasks so that a main task and its
// companions are always judged together, unless the operator chose.
func (h *host) withCompanions(a *spec.Agent, ids []spec.RuntimeID) []spec.RuntimeID {
	bound := func(t *spec.Task) bool { return t.Derived || t.Name == spec.MainTask }
	if len(h.plan.Only) > 0 || !slices.ContainsFunc(ids, func(id spec.RuntimeID) bool { return bound(h.tree.tasks[id].Task) }) {
		return ids
	}
	for i := range a.Tasks {
		if bound(&a.Tasks[i]) {
			ids = append(ids, a.Tasks[i].RuntimeID)
		}
	}
	return ids
}

func (h *host) toPrepare() []*spec.Agent {
	var agents []*spec.Agent
	for _, t := range h.pass.targets {
		if h.plan.Mode != Teardown && t.Agent.Desired.State == spec.Running &&
			(len(agents) == 0 || agents[len(agents)-1] != t.Agent) {
			agents = append(agents, t.Agent)
		}
	}
	return agents
}

func (h *host) observe() effects {
	h.stage = observing
	if !h.pass.full && !h.pass.strays && len(h.pass.targets)+len(h.handovers.asked) == 0 {
		return effects{tell(messages.HostActor, messages.Observed{})}
	}
	return effects{messages.Observe{
		Targets: append(slices.Clip(h.pass.targets), h.mainTasks()...), Strays: h.pass.strays, Handovers: h.handovers.asked, Halt: h.plan.Mode == Teardown,
		Whole: h.stopsAll(),
	}}
}

func (h *host) observed(now messages.Instant, m messages.Observed) effects {
	if m.Err != "" {
		for _, t := range h.pass.targets {
			h.ledger.open(t.ID).loseSight()
		}
		return h.skipPass(now, m.Err)
	}
	h.stage, h.pause = acting, 0
	p := &h.pass
	p.strayOwners = m.StrayOwners()
	if h.plan.Leaving != "" { // The run knows too little of other agents to judge them.
		p.partial = true
		m.Strays = slices.DeleteFunc(slices.Clone(m.Strays), func(seen messages.Observation) bool { return seen.Owner != h.plan.Leaving })
	}
	if p.strays {
		p.ended.Strays, p.ended.Whole = p.strayOwners, !p.partial && len(m.Doubts) == 0
	}
	out := h.holdUnlessIdle(m.Targets)
	var orders []messages.Order
	for i, t := range p.targets {
		seen := m.Targets[i]
		h.ledger.places.see(t, seen.Life)
		p.ended.Seen = append(p.ended.Seen, messages.Sighting{Target: t, Life: seen.Life, Generation: seen.Generation})
		orders = append(orders, messages.Order{Target: t, Seen: seen, Refusal: p.refusals[t.Agent.ID], Replace: p.replace[t.ID]})
		if r, ok := p.replace[t.ID]; ok {
			h.replacing[t.ID] = r
			delete(p.replace, t.ID)
		}
		if seen.Life == messages.Alive && t.Agent.Desired.State == spec.Running && h.plan.Mode != Teardown {
			if p.running = append(p.running, t); seen.StaleMetadata {
				p.stale = append(p.stale, t)
			}
		}
		if i+1 == len(p.targets) || p.targets[i+1].Agent != t.Agent {
			out, orders = append(out, h.reconcile(t.Agent, orders)), nil
		}
	}
	for _, a := range p.taskless {
		out = append(out, h.reconcile(a, nil))
	}
	// An earlier supervisor may have died before its sweep.
	h.sweeps.owed = h.sweeps.owed || m.Unswept || h.plan.Mode == Teardown || h.plan.resident() && !h.sweeps.begun
	if h.stopsStrays() {
		for _, doubt := range m.Doubts {
			h.report.fail(doubt)
		}
	}
	// Only an audit counts: an editor's save can take a file away for a moment.
	h.report.whole, h.report.strays = p.full && p.strays && !p.partial && len(m.Doubts) == 0, m.Strays
	if p.strays {
		out = append(out, h.orderStrays(m.Strays, h.departures(m))...)
	}
	return append(out, h.refuseReplacing("it is not declared on this host")...)
}

func (h *host) reconcile(a *spec.Agent, orders []messages.Order) messages.Effect {
	return tell(messages.AgentActor(a.ID), messages.Reconcile{
		Agent: a, Orders: orders, Halt: h.plan.Mode == Teardown, Hold: h.hold(a), Strays: h.pass.strayOwners[a.ID] || !h.pass.strays,
	})
}

// refuseReplacing answers the pass's requests that no task has been handed.
func (h *host) refuseReplacing(why string) effects {
	var out effects
	for _, id := range sortedKeys(h.pass.replace) {
		out = append(out, messages.AnswerReplace{Request: h.pass.replace[id], Refusal: why})
	}
	clear(h.pass.replace)
	return out
}

func (h *host) afterActing(now messages.Instant) effects {
	if out := h.starts.admit(now, h.mostStarting()); len(out) > 0 {
		return out
	}
	if len(h.pass.stale) > 0 {
		h.stage = projecting
		return effects{messages.Project{Targets: h.pass.stale}}
	}
	return h.closePass(now)
}

func (h *host) closePass(now messages.Instant) effects {
	h.stage = idle
	h.starts.forget(func(t messages.Target) bool { return h.tree.tasks[t.ID] != t })
	h.liftHolds()
	h.callWaiters()
	out := append(effects{messages.ClosePass{}}, h.callQueued(now)...)
	for _, id := range sortedKeys(h.replacing) {
		_, stopping := h.stopping[id]
		_, woken := h.next.tasks[id]
		if _, queued := h.starts.queue[id]; !stopping && !woken && !queued {
			out = append(out, h.answerReplace(id, interrupted))
		}
	}
	if !h.plan.resident() {
		return out
	}
	if h.pass.full {
		if !h.lastPanic.set || h.lastPanic.lasted(now, panicMemory) {
			h.report.end = append(h.report.end, messages.Ending{Kinds: []messages.FaultKind{messages.PanicKind}})
		}
		h.ledger.prune(now, h.tree.tasks)
		out = append(out, h.audit.setFor(now, now.Add(h.plan.Audit))...)
		if !h.tending {
			h.tending = true
			out = append(out, messages.Tend{Running: h.pass.running})
		}
	}
	out = slices.Concat(out, h.tendCustody(now), h.sweepSoon(now))
	out = append(append(out, h.brief(h.pass.full)), h.report.announce()...)
	h.pass.ended.Held = sortedKeys(h.handovers.open)
	out = append(out, tellServices(h.pass.ended)...)
	h.pass = pass{}
	return out
}

// skipPass gives up a pass that cannot be made safely, and tries a full one later.
func (h *host) skipPass(now messages.Instant, why string) effects {
	h.stage = idle
	h.report.skipped(why)
	h.starts.forget(func(messages.Target) bool { return true })
	out := append(h.refuseReplacing(why), messages.ClosePass{})
	for _, id := range sortedKeys(h.replacing) {
		out = append(out, h.answerReplace(id, why))
	}
	if !h.plan.resident() {
		return out
	}
	h.pause = longer(h.pause, firstRetry, h.plan.Audit)
	// Whatever comes next must make up for what this pass did not cover.
	h.next.full = true
	out = append(out, h.brief(false))
	return append(out, h.retry.setFor(now, now.Add(h.pause))...)
}
