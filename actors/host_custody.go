package actors

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/actors/custody"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// BeatEvery is the time between a host's signs of life in a synced catalog.
const BeatEvery = 30 * time.Second

// handovers is the host's part in moving agents between hosts. In a catalog
// that is not synced it stays empty.
type handovers struct {
	judge custody.Judge
	// reviewed is the registers against which every agent has been judged.
	reviewed *messages.Registers
	// open holds the agents that are neither kept nor left; moved, the kept
	// ones that have had another folder.
	open  map[spec.AgentID]custody.Ruling
	moved map[spec.AgentID]messages.Handover
	// held holds the local agents that a pass has kept from starting.
	held map[spec.AgentID]struct{}
	// asked is what this pass observes.
	asked []messages.Handover

	beat, recheck alarm
	pause         time.Duration
}

// reviewCustody judges the agents whose standing may have changed.
func (h *host) reviewCustody(m messages.PassOpened) {
	c := &h.handovers
	if m.Registers == nil {
		*c = handovers{held: c.held, beat: c.beat}
		return
	}
	c.judge, c.asked = custody.NewJudge(h.plan.Catalog, h.plan.Host, m.Registers), nil
	h.pass.unsaved = m.Unsaved
	ids := append(sortedKeys(c.open), m.Changed...)
	if h.pass.full || m.Registers != c.reviewed {
		ids, c.moved = h.tree.everyone(h.fleet), map[spec.AgentID]messages.Handover{}
	}
	c.reviewed, c.open = m.Registers, map[spec.AgentID]custody.Ruling{}
	for _, id := range ids {
		delete(c.moved, id)
		if a := declared(h.fleet, id); a != nil {
			c.review(a)
		}
	}
	for _, id := range sortedKeys(c.open) {
		a, r := declared(h.fleet, id), c.open[id]
		ask := messages.Handover{Agent: a, Former: c.judge.Former(a, r), ContextSince: r.Entry.Sent.Context}
		switch {
		case r.Step == custody.Release && len(h.plan.Only) == 0:
			ask.Leaving, h.pass.leaving = c.judge.LocalID(a), true
		case r.Step == custody.Accept:
		case r.Step == custody.Note && r.Entry.Holder == h.plan.Host && len(ask.Former) > 0:
		default:
			continue
		}
		c.asked = append(c.asked, ask)
	}
}

func (c *handovers) review(a *spec.Agent) {
	r := c.judge.Rule(a)
	if r.Step != custody.Keep && r.Step != custody.Leave {
		c.open[a.ID] = r
	} else if former := c.judge.Former(a, r); r.Step == custody.Keep && len(former) > 0 {
		c.moved[a.ID] = messages.Handover{Agent: a, Former: former}
	}
}

// settleCustody records what the evidence allows before anything is launched.
func (h *host) settleCustody(now messages.Instant, m messages.Observed) effects {
	c := &h.handovers
	entries := messages.Register{}
	for _, r := range c.open {
		if r.Step == custody.Note {
			entries[r.Key] = r.Entry
		}
	}
	for i, seen := range m.Handovers {
		switch r := c.open[c.asked[i].Agent.ID]; {
		case seen.Err != "":
			h.report.fail(seen.Err)
			delete(entries, r.Key)
		case r.Step == custody.Release && len(seen.Remaining) == 0:
			r.Entry.Sent = seen.Has
			entries[r.Key] = r.Entry
		case r.Step == custody.Accept && custody.Arrived(seen.Has, r.Entry.Sent):
			entries[r.Key] = r.Entry
		}
	}
	if m.Err != "" || len(entries) == 0 && !h.pass.unsaved {
		return h.observed(now, m)
	}
	h.stage, h.pass.evidence, h.pass.entries = recording, m, entries
	return effects{messages.RecordCustody{Entries: entries}}
}

func (h *host) custodyRecorded(now messages.Instant, m messages.CustodyRecorded) effects {
	c := &h.handovers
	if m.Err != "" {
		h.report.fail(m.Err)
		return h.observed(now, h.pass.evidence)
	}
	c.judge = c.judge.With(h.pass.entries)
	for _, id := range sortedKeys(c.open) {
		a, r := declared(h.fleet, id), c.open[id]
		if _, recorded := h.pass.entries[r.Key]; recorded && r.Step == custody.Release {
			h.report.lines.Released = append(h.report.lines.Released, a.Identity)
		}
		delete(c.open, id)
		c.review(a)
	}
	return h.observed(now, h.pass.evidence)
}

// hold says why a local agent may not be launched, or is empty.
func (h *host) hold(a *spec.Agent) string {
	c := &h.handovers
	if c.judge.Synced() && a.Source.HostFrom == spec.FromRuntime && a.Desired.State == spec.Running && h.plan.Mode != Teardown {
		const why = "it has no host, so every host of this synced catalog would run a copy: declare one"
		h.report.fail(fmt.Sprintf("agent '%s' is not launched: %s", a.Identity, why))
		return why
	}
	if _, open := c.open[a.ID]; !open {
		return ""
	}
	if c.held == nil {
		c.held = map[spec.AgentID]struct{}{}
	}
	c.held[a.ID] = struct{}{}
	why := cmp.Or(c.judge.Hold(a), "this host has yet to record that it runs here")
	if a.Desired.State == spec.Running && h.plan.Mode != Teardown {
		h.report.warn(fmt.Sprintf("agent '%s' is held: %s", a.BusIdentity(), why))
	}
	return why
}

// liftHolds asks for a pass over the held agents whose wait is over.
func (h *host) liftHolds() {
	c := &h.handovers
	for _, id := range sortedKeys(c.held) {
		if _, open := c.open[id]; open {
			continue
		}
		delete(c.held, id)
		if n := h.tree.agents[id]; n != nil {
			for _, task := range n.spec.Tasks {
				h.next.add(messages.Wake{Tasks: []spec.RuntimeID{task.RuntimeID}})
			}
		}
	}
}

// departures returns the orders that stop the tasks of agents that have moved away.
func (h *host) departures(m messages.Observed) []messages.Order {
	c := &h.handovers
	var orders []messages.Order
	ordered := map[spec.RuntimeID]bool{}
	stop := func(task messages.Observation, a *spec.Agent) {
		if id := task.Generation.Task; !ordered[id] {
			ordered[id] = true
			because := fmt.Sprintf("its agent has moved to host '%s'", a.Host)
			orders = append(orders, messages.Order{Target: messages.Target{ID: id}, Seen: task, Want: messages.Stop, Because: because})
		}
	}
	for i, seen := range m.Handovers {
		for _, task := range seen.Remaining {
			if task.Life == messages.Unproven {
				h.report.fail(fmt.Sprintf("cannot release agent '%s' to its new host: %s", c.asked[i].Leaving, task.Reason))
			} else {
				stop(task, c.asked[i].Agent)
			}
		}
	}
	// After an override there is nothing left to release, but still something to stop.
	for _, task := range m.Strays {
		if a := c.judge.MovedAway(h.fleet, task.Owner); a != nil {
			stop(task, a)
		}
	}
	return orders
}

// tendCustody follows a resident's pass in a synced catalog. A release raises a
// file event; the rest of what a handover waits for has to be looked at again.
func (h *host) tendCustody(now messages.Instant) effects {
	c := &h.handovers
	if !c.judge.Synced() {
		return nil
	}
	var out effects
	if !c.beat.set {
		out = c.pulse(now)
	}
	if !slices.ContainsFunc(sortedKeys(c.open), func(id spec.AgentID) bool { return c.open[id].Step != custody.Wait }) {
		c.pause = 0
	} else if !c.recheck.set {
		c.pause = longer(c.pause, firstRetry, 5*time.Second)
		out = append(out, c.recheck.setFor(now, now.Add(c.pause))...)
	}
	if h.pass.full && len(c.moved) > 0 {
		var gather messages.GatherMail
		for _, id := range sortedKeys(c.moved) {
			gather.Moved = append(gather.Moved, c.moved[id])
		}
		out = append(out, gather)
	}
	return out
}

func (c *handovers) pulse(now messages.Instant) effects {
	return append(c.beat.setFor(now, now.Add(BeatEvery)), messages.Beat{})
}

func (h *host) custodyDue(now messages.Instant, m messages.Due) effects {
	c := &h.handovers
	if c.recheck.rings(m) {
		h.next.add(messages.Wake{})
	}
	if c.beat.rings(m) && c.judge.Synced() {
		return c.pulse(now)
	}
	return nil
}
