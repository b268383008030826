package actors

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// desk keeps the fault store in step with the tasks, and finds each episode
// the inbox that is responsible for it. The store is the truth: a review
// routes whatever a panic, a dead supervisor or another process left there.
type desk struct {
	plan     *Plan
	briefing messages.Briefing
	// lasting holds, by task, the conditions that have an episode.
	lasting map[spec.RuntimeID][]messages.FaultKey
	// informed means that lasting has been read from the store. Until then,
	// early holds the endings that may turn out to match.
	informed bool
	early    []messages.Ending
	// fresh waits for the end of the pass, so that filing never delays a relaunch.
	fresh []messages.Episode
	// next is the store's work that waits for the update in flight.
	next messages.UpdateEpisodes
	busy bool
	// unsaved holds the faults that the disk refused. The operator gets them at once.
	unsaved []messages.Fault
}

func (d *desk) Step(_ messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.EpisodeOpened:
		d.opened(m)
	case messages.Briefing:
		return d.brief(m)
	case messages.FaultsChanged:
		d.next.Read = true
		return d.update()
	case messages.EpisodesUpdated:
		return d.updated(m)
	case messages.Unanswered:
		if d.briefing.Fleet != nil {
			return d.assignAbove(m.Episode, m.Passed)
		}
	}
	return nil
}

func (d *desk) opened(m messages.EpisodeOpened) {
	d.remember(m.Episode.FaultKey)
	d.early = slices.DeleteFunc(d.early, func(e messages.Ending) bool { return e.Task == m.Episode.Task })
	d.next.End = slices.DeleteFunc(d.next.End, func(k messages.FaultKey) bool { return k == m.Episode.FaultKey })
	if m.Repeat || m.Err != "" {
		d.next.Raise = append(d.next.Raise, m.Episode.Fault)
	} else {
		d.fresh = append(d.fresh, m.Episode)
	}
}

func (d *desk) remember(key messages.FaultKey) (isNew bool) {
	if slices.Contains(d.lasting[key.Task], key) {
		return false
	}
	if d.lasting == nil {
		d.lasting = map[spec.RuntimeID][]messages.FaultKey{}
	}
	d.lasting[key.Task] = append(d.lasting[key.Task], key)
	return true
}

func (d *desk) brief(m messages.Briefing) effects {
	d.briefing = m
	d.briefing.Raise, d.briefing.End = nil, nil
	for _, ending := range m.End {
		d.end(ending)
	}
	if !d.informed {
		d.early = append(d.early, m.End...)
	}
	d.endOrphans()
	for _, fault := range m.Raise {
		if d.remember(fault.FaultKey) {
			d.next.Raise = append(d.next.Raise, fault)
		}
	}
	if m.Review {
		d.next.Raise, d.next.Read = append(d.next.Raise, d.unsaved...), true
	}
	var out effects
	for _, e := range d.fresh {
		out = append(out, d.route(e)...)
	}
	d.fresh = nil
	return append(out, d.update()...)
}

func (d *desk) end(ending messages.Ending) {
	d.endWhere(ending.Task, func(key messages.FaultKey) bool {
		return len(ending.Kinds) == 0 || slices.Contains(ending.Kinds, key.Kind)
	})
}

func (d *desk) endWhere(task spec.RuntimeID, over func(messages.FaultKey) bool) {
	keys := slices.DeleteFunc(d.lasting[task], func(key messages.FaultKey) bool {
		ends := over(key)
		if ends {
			d.next.End = append(d.next.End, key)
		}
		return ends
	})
	if len(keys) == 0 {
		delete(d.lasting, task)
	} else {
		d.lasting[task] = keys
	}
}

// endOrphans ends the conditions that nothing is left on this host to end.
func (d *desk) endOrphans() {
	b := d.briefing
	if !b.Whole || len(d.lasting) == 0 {
		return
	}
	strayTasks, strayAgents := map[spec.RuntimeID]bool{}, map[spec.AgentID]bool{}
	for _, seen := range b.Strays {
		strayTasks[seen.Generation.Task], strayAgents[seen.Owner] = true, true
	}
	orphaned := func(key messages.FaultKey) bool {
		if key.Task != "" {
			return !strayTasks[key.Task] && b.Fleet.CountTasks(d.plan.Host, key.Task) == 0
		}
		// A courier or a hook raised it, and only a running agent has those.
		return key.Agent != "" && !strayAgents[key.Agent] &&
			!slices.ContainsFunc(b.Fleet.WithID(key.Agent), func(a *spec.Agent) bool { return a.Host == d.plan.Host && a.Desired.State == spec.Running })
	}
	for _, task := range sortedKeys(d.lasting) {
		d.endWhere(task, orphaned)
	}
}

func (d *desk) update() effects {
	if d.busy || d.briefing.Fleet == nil || (!d.next.Read && len(d.next.Raise)+len(d.next.End) == 0) {
		return nil
	}
	work := d.next
	d.next, d.busy = messages.UpdateEpisodes{}, true
	return effects{work}
}

func (d *desk) updated(m messages.EpisodesUpdated) effects {
	d.busy = false
	var out effects
	if m.Err != "" {
		out = append(out, complain(m.Err))
	}
	d.unsaved = slices.DeleteFunc(d.unsaved, func(f messages.Fault) bool { return slices.Contains(m.Saved, f.FaultKey) })
	for _, e := range m.Unsaved {
		if !slices.ContainsFunc(d.unsaved, func(f messages.Fault) bool { return f.FaultKey == e.FaultKey }) {
			d.unsaved = append(d.unsaved, e.Fault)
			out = append(out, d.assign(e, nil, nil)...)
		}
	}
	for _, e := range m.Lasting {
		if !e.Ended && !slices.Contains(d.next.End, e.FaultKey) {
			d.remember(e.FaultKey)
		}
		if !e.Settled() {
			out = append(out, d.route(e)...)
		}
	}
	if m.Read && !d.informed {
		for _, ending := range d.early {
			d.end(ending)
		}
		d.informed, d.early = true, nil
		if !d.plan.resident() {
			d.endOrphans() // No later pass will, and none has begun since the briefing.
		}
	}
	return append(out, d.update()...)
}

// route hands an episode to whoever was told last, or else to the supervisor
// of the agent that it is about.
func (d *desk) route(e messages.Episode) effects {
	passed := []spec.AgentID{e.Agent}
	hop, told := e.LastHop()
	if !told {
		return d.assignAbove(e, passed)
	}
	for _, earlier := range e.Hops[:len(e.Hops)-1] {
		passed = append(passed, earlier.To)
	}
	return d.assign(e, declared(d.briefing.Fleet, hop.To), passed)
}

// assignAbove follows the declared graph one level up, on any host. Where the
// graph ends, breaks or loops, the operator is next.
func (d *desk) assignAbove(e messages.Episode, passed []spec.AgentID) effects {
	var above *spec.Agent
	if below := declared(d.briefing.Fleet, passed[len(passed)-1]); below != nil {
		above = supervisorOf(d.briefing.Fleet, below)
	}
	if above != nil && slices.Contains(passed, above.ID) {
		above = nil
	}
	return d.assign(e, above, passed)
}

func (d *desk) assign(e messages.Episode, supervisor *spec.Agent, passed []spec.AgentID) effects {
	to := messages.InboxActor(messages.Operator)
	if supervisor != nil {
		to = messages.InboxActor(supervisor.ID)
	}
	return effects{
		// A supervisor without actors on this host gets its inbox here.
		messages.Place{Actor: to, Under: messages.DeskActor},
		tell(to, messages.Assignment{
			Episode: e, Supervisor: supervisor, Passed: passed,
			Patience: d.briefing.EscalateAfter, Command: d.briefing.OnEscalation,
		}),
	}
}
