package actors

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// faultKeeper keeps the fault store in step with the tasks, and puts each episode
// into the tree where it stands. The store is the truth: a review takes up
// whatever a panic, a dead supervisor or another process left there.
type faultKeeper struct {
	plan     *Plan
	catalog  *catalogView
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

func (k *faultKeeper) Step(_ messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.EpisodeOpened:
		k.opened(m)
	case messages.Briefing:
		return k.brief(m)
	case messages.FaultsChanged:
		k.next.Read = true
		return k.update()
	case messages.EpisodesUpdated:
		return k.updated(m)
	case messages.Conditions:
		k.endAll(m.End)
		k.raise(m.Raise)
		return k.update()
	}
	return nil
}

func (k *faultKeeper) opened(m messages.EpisodeOpened) {
	k.remember(m.Episode.FaultKey)
	k.early = slices.DeleteFunc(k.early, func(e messages.Ending) bool { return e.Task == m.Episode.Task })
	k.next.End = slices.DeleteFunc(k.next.End, func(key messages.FaultKey) bool { return key == m.Episode.FaultKey })
	if m.Repeat || m.Episode.Count == 0 {
		k.next.Raise = append(k.next.Raise, m.Episode.Fault)
	} else {
		k.fresh = append(k.fresh, m.Episode)
	}
}

func (k *faultKeeper) remember(key messages.FaultKey) (isNew bool) {
	if slices.Contains(k.lasting[key.Task], key) {
		return false
	}
	if k.lasting == nil {
		k.lasting = map[spec.RuntimeID][]messages.FaultKey{}
	}
	k.lasting[key.Task] = append(k.lasting[key.Task], key)
	return true
}

func (k *faultKeeper) brief(m messages.Briefing) effects {
	k.briefing = m
	k.briefing.Raise, k.briefing.End = nil, nil
	k.endAll(m.End)
	k.endOrphans()
	k.raise(m.Raise)
	if m.Review {
		k.next.Raise, k.next.Read = append(k.next.Raise, k.unsaved...), true
	}
	var out effects
	for _, e := range k.fresh {
		out = append(out, k.route(e))
	}
	k.fresh = nil
	return append(out, k.update()...)
}

func (k *faultKeeper) raise(faults []messages.Fault) {
	for _, fault := range faults {
		if k.remember(fault.FaultKey) {
			k.early = slices.DeleteFunc(k.early, func(e messages.Ending) bool { return e.Task == fault.Task && e.Ends(fault.Kind) })
			k.next.End = slices.DeleteFunc(k.next.End, func(key messages.FaultKey) bool { return key == fault.FaultKey })
			k.next.Raise = append(k.next.Raise, fault)
		}
	}
}

func (k *faultKeeper) endAll(endings []messages.Ending) {
	for _, ending := range endings {
		k.end(ending)
	}
	if !k.informed {
		k.early = append(k.early, endings...)
	}
}

func (k *faultKeeper) end(ending messages.Ending) {
	k.endWhere(ending.Task, func(key messages.FaultKey) bool { return ending.Ends(key.Kind) })
}

func (k *faultKeeper) endWhere(task spec.RuntimeID, over func(messages.FaultKey) bool) {
	keys := slices.DeleteFunc(k.lasting[task], func(key messages.FaultKey) bool {
		ends := over(key)
		if ends {
			k.next.End = append(k.next.End, key)
		}
		return ends
	})
	if len(keys) == 0 {
		delete(k.lasting, task)
	} else {
		k.lasting[task] = keys
	}
}

// endOrphans ends the conditions that nothing is left on this host to end.
func (k *faultKeeper) endOrphans() {
	b := k.briefing
	if !b.Whole || len(k.lasting) == 0 {
		return
	}
	strayTasks, strayAgents := map[spec.RuntimeID]bool{}, map[spec.AgentID]bool{}
	for _, seen := range b.Strays {
		strayTasks[seen.Generation.Task], strayAgents[seen.Owner] = true, true
	}
	orphaned := func(key messages.FaultKey) bool {
		if key.Task != "" {
			return !strayTasks[key.Task] && b.Fleet.CountTasks(k.plan.Host, key.Task) == 0
		}
		// A courier or a hook raised it, and only a running agent has those.
		return key.Agent != "" && key.Kind != messages.PanicKind && !strayAgents[key.Agent] &&
			!slices.ContainsFunc(b.Fleet.WithID(key.Agent), func(a *spec.Agent) bool { return a.Host == k.plan.Host && a.Desired.State == spec.Running })
	}
	for _, task := range sortedKeys(k.lasting) {
		k.endWhere(task, orphaned)
	}
}

func (k *faultKeeper) update() effects {
	if k.busy || k.briefing.Fleet == nil || (!k.next.Read && len(k.next.Raise)+len(k.next.End) == 0) {
		return nil
	}
	work := k.next
	k.next, k.busy = messages.UpdateEpisodes{}, true
	return effects{work}
}

func (k *faultKeeper) updated(m messages.EpisodesUpdated) effects {
	k.busy = false
	var out effects
	if m.Err != "" {
		out = append(out, complain(m.Err))
	}
	k.unsaved = slices.DeleteFunc(k.unsaved, func(f messages.Fault) bool { return slices.Contains(m.Saved, f.FaultKey) })
	for _, e := range m.Unsaved {
		if !slices.ContainsFunc(k.unsaved, func(f messages.Fault) bool { return f.FaultKey == e.FaultKey }) {
			k.unsaved = append(k.unsaved, e.Fault)
			out = append(out, k.assign(messages.Unanswered{Episode: e}, nil))
		}
	}
	for _, e := range m.Lasting {
		if !e.Ended && !slices.Contains(k.next.End, e.FaultKey) {
			k.remember(e.FaultKey)
		}
		if !e.Settled() {
			out = append(out, k.route(e))
		}
	}
	if m.Read && !k.informed {
		for _, ending := range k.early {
			k.end(ending)
		}
		k.informed, k.early = true, nil
		if !k.plan.resident() {
			k.endOrphans() // No later pass will, and none has begun since the briefing.
		}
	}
	return append(out, k.update()...)
}

// route hands an episode to whoever was told last, or else sends it up from
// the agent that it is about. What only a person can cure goes to the operator.
func (k *faultKeeper) route(e messages.Episode) messages.Effect {
	m := messages.Unanswered{Episode: e}
	hop, told := e.LastHop()
	if e.ForPerson() {
		return k.assign(m, nil)
	}
	if !told {
		return escalate(e.Agent, m)
	}
	m.Passed = []spec.AgentID{e.Agent}
	for _, earlier := range e.Hops[:len(e.Hops)-1] {
		m.Passed = append(m.Passed, earlier.To)
	}
	return k.assign(m, declared(k.catalog.fleet, hop.To))
}

func (k *faultKeeper) assign(m messages.Unanswered, holder *spec.Agent) messages.Effect {
	to := messages.RouterActor
	if holder != nil && holder.Host == k.plan.Host {
		to = messages.InboxActor(holder.ID)
	}
	return tell(to, k.catalog.assignment(m, holder))
}
