package actors

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// faultRouter keeps the fault store in step with the tasks, and finds each episode
// the inbox that is responsible for it. The store is the truth: a review
// routes whatever a panic, a dead supervisor or another process left there.
type faultRouter struct {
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

func (r *faultRouter) Step(_ messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.EpisodeOpened:
		r.opened(m)
	case messages.Briefing:
		return r.brief(m)
	case messages.FaultsChanged:
		r.next.Read = true
		return r.update()
	case messages.EpisodesUpdated:
		return r.updated(m)
	case messages.Unanswered:
		if r.briefing.Fleet != nil {
			return r.assignAbove(m.Episode, m.Passed)
		}
	}
	return nil
}

func (r *faultRouter) opened(m messages.EpisodeOpened) {
	r.remember(m.Episode.FaultKey)
	r.early = slices.DeleteFunc(r.early, func(e messages.Ending) bool { return e.Task == m.Episode.Task })
	r.next.End = slices.DeleteFunc(r.next.End, func(k messages.FaultKey) bool { return k == m.Episode.FaultKey })
	if m.Repeat || m.Err != "" {
		r.next.Raise = append(r.next.Raise, m.Episode.Fault)
	} else {
		r.fresh = append(r.fresh, m.Episode)
	}
}

func (r *faultRouter) remember(key messages.FaultKey) (isNew bool) {
	if slices.Contains(r.lasting[key.Task], key) {
		return false
	}
	if r.lasting == nil {
		r.lasting = map[spec.RuntimeID][]messages.FaultKey{}
	}
	r.lasting[key.Task] = append(r.lasting[key.Task], key)
	return true
}

func (r *faultRouter) brief(m messages.Briefing) effects {
	r.briefing = m
	r.briefing.Raise, r.briefing.End = nil, nil
	for _, ending := range m.End {
		r.end(ending)
	}
	if !r.informed {
		r.early = append(r.early, m.End...)
	}
	r.endOrphans()
	for _, fault := range m.Raise {
		if r.remember(fault.FaultKey) {
			r.next.Raise = append(r.next.Raise, fault)
		}
	}
	if m.Review {
		r.next.Raise, r.next.Read = append(r.next.Raise, r.unsaved...), true
	}
	var out effects
	for _, e := range r.fresh {
		out = append(out, r.route(e)...)
	}
	r.fresh = nil
	return append(out, r.update()...)
}

func (r *faultRouter) end(ending messages.Ending) {
	r.endWhere(ending.Task, func(key messages.FaultKey) bool { return ending.Ends(key.Kind) })
}

func (r *faultRouter) endWhere(task spec.RuntimeID, over func(messages.FaultKey) bool) {
	keys := slices.DeleteFunc(r.lasting[task], func(key messages.FaultKey) bool {
		ends := over(key)
		if ends {
			r.next.End = append(r.next.End, key)
		}
		return ends
	})
	if len(keys) == 0 {
		delete(r.lasting, task)
	} else {
		r.lasting[task] = keys
	}
}

// endOrphans ends the conditions that nothing is left on this host to end.
func (r *faultRouter) endOrphans() {
	b := r.briefing
	if !b.Whole || len(r.lasting) == 0 {
		return
	}
	strayTasks, strayAgents := map[spec.RuntimeID]bool{}, map[spec.AgentID]bool{}
	for _, seen := range b.Strays {
		strayTasks[seen.Generation.Task], strayAgents[seen.Owner] = true, true
	}
	orphaned := func(key messages.FaultKey) bool {
		if key.Task != "" {
			return !strayTasks[key.Task] && b.Fleet.CountTasks(r.plan.Host, key.Task) == 0
		}
		// A courier or a hook raised it, and only a running agent has those.
		return key.Agent != "" && !strayAgents[key.Agent] &&
			!slices.ContainsFunc(b.Fleet.WithID(key.Agent), func(a *spec.Agent) bool { return a.Host == r.plan.Host && a.Desired.State == spec.Running })
	}
	for _, task := range sortedKeys(r.lasting) {
		r.endWhere(task, orphaned)
	}
}

func (r *faultRouter) update() effects {
	if r.busy || r.briefing.Fleet == nil || (!r.next.Read && len(r.next.Raise)+len(r.next.End) == 0) {
		return nil
	}
	work := r.next
	r.next, r.busy = messages.UpdateEpisodes{}, true
	return effects{work}
}

func (r *faultRouter) updated(m messages.EpisodesUpdated) effects {
	r.busy = false
	var out effects
	if m.Err != "" {
		out = append(out, complain(m.Err))
	}
	r.unsaved = slices.DeleteFunc(r.unsaved, func(f messages.Fault) bool { return slices.Contains(m.Saved, f.FaultKey) })
	for _, e := range m.Unsaved {
		if !slices.ContainsFunc(r.unsaved, func(f messages.Fault) bool { return f.FaultKey == e.FaultKey }) {
			r.unsaved = append(r.unsaved, e.Fault)
			out = append(out, r.assign(e, nil, nil)...)
		}
	}
	for _, e := range m.Lasting {
		if !e.Ended && !slices.Contains(r.next.End, e.FaultKey) {
			r.remember(e.FaultKey)
		}
		if !e.Settled() {
			out = append(out, r.route(e)...)
		}
	}
	if m.Read && !r.informed {
		for _, ending := range r.early {
			r.end(ending)
		}
		r.informed, r.early = true, nil
		if !r.plan.resident() {
			r.endOrphans() // No later pass will, and none has begun since the briefing.
		}
	}
	return append(out, r.update()...)
}

// route hands an episode to whoever was told last, or else to the supervisor
// of the agent that it is about.
func (r *faultRouter) route(e messages.Episode) effects {
	passed := []spec.AgentID{e.Agent}
	hop, told := e.LastHop()
	if !told {
		return r.assignAbove(e, passed)
	}
	for _, earlier := range e.Hops[:len(e.Hops)-1] {
		passed = append(passed, earlier.To)
	}
	return r.assign(e, declared(r.briefing.Fleet, hop.To), passed)
}

// assignAbove follows the declared graph one level up, on any host. Where the
// graph ends, breaks or loops, the operator is next.
func (r *faultRouter) assignAbove(e messages.Episode, passed []spec.AgentID) effects {
	var above *spec.Agent
	if below := declared(r.briefing.Fleet, passed[len(passed)-1]); below != nil {
		above = supervisorOf(r.briefing.Fleet, below)
	}
	if above != nil && slices.Contains(passed, above.ID) {
		above = nil
	}
	return r.assign(e, above, passed)
}

func (r *faultRouter) assign(e messages.Episode, supervisor *spec.Agent, passed []spec.AgentID) effects {
	to := messages.InboxActor(messages.Operator)
	if supervisor != nil {
		to = messages.InboxActor(supervisor.ID)
	}
	return effects{
		// A supervisor without actors on this host gets its inbox here.
		messages.Spawn{Actor: to, Under: messages.FaultRouterActor},
		tell(to, messages.Assignment{
			Episode: e, Supervisor: supervisor, Passed: passed,
			Patience: r.briefing.EscalateAfter, Command: r.briefing.OnEscalation,
		}),
	}
}
