package check

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// The promises about schedules.
const (
	SlotOnce   Invariant = "each slot is sent at most once, and never early"
	NoSlotLost Invariant = "no slot is lost, and none piles up"
)

// slotBook is what the schedules have really sent.
type slotBook struct {
	agents map[spec.AgentID]*slots
	// sending means that the step in progress moves schedules on.
	sending bool
	// cutAt is the last power cut; setBack means that the wall clock has ever gone back.
	cutAt   stamp
	setBack bool
}

type slots struct {
	// sent holds when each slot was mailed, by its time in Unix milliseconds.
	sent map[int64]time.Duration
	// periods holds all that the agent has been declared with.
	periods []time.Duration
	// begun is when its present schedule first sent one.
	begun stamp
}

func (c *Checker) slotsOf(id spec.AgentID) *slots {
	if c.slots.agents == nil {
		c.slots.agents = map[spec.AgentID]*slots{}
	}
	if c.slots.agents[id] == nil {
		c.slots.agents[id] = &slots{sent: map[int64]time.Duration{}}
	}
	return c.slots.agents[id]
}

func (c *Checker) noteSlots(f fact.Fact) {
	switch f := f.(type) {
	case fact.Performed:
		_, c.slots.sending = f.Effect.(messages.MoveCursors)
		if _, audits := f.Effect.(messages.OpenPass); audits {
			for _, id := range sortedKeys(c.slots.agents) {
				c.checkPunctual(id)
			}
		}
	case fact.Asked:
		if f.From == (messages.ActorID{Role: messages.ServiceRole, Name: "schedules"}) && len(c.slots.agents) == 0 {
			c.Fail(GoesQuiet, "%s, and no schedule has been declared", f)
		}
	case fact.Heard, fact.Ended:
		c.slots.sending = false
	case fact.PowerCut:
		c.slots.cutAt = c.stamp()
	case fact.ClockStepped:
		c.slots.setBack = c.slots.setBack || f.By < 0
	case fact.Declared:
		if f.Agent != nil && f.Agent.Schedule.Every > 0 {
			s := c.slotsOf(f.ID)
			s.periods = append(s.periods, f.Agent.Schedule.Every)
		}
	case fact.Mailed:
		if f.Slot != "" {
			c.slotSent(f.To, f.Slot)
		}
	}
}

func (c *Checker) slotSent(id spec.AgentID, name string) {
	s := c.slotsOf(id)
	slot, err := time.Parse(time.RFC3339, name)
	switch first, repeated := s.sent[slot.UnixMilli()]; {
	case err != nil || !slices.ContainsFunc(s.periods, func(every time.Duration) bool { return slotAt(slot, every).Equal(slot) }):
		c.Fail(SlotOnce, "%s is sent %s, which is none of its slots", id, name)
	case repeated && !c.slots.cutAt.since(first): // A power cut can take back a message that was not yet synced.
		c.Fail(SlotOnce, "%s is sent the slot %s again", id, name)
	case slot.After(c.Wall()) && !c.steppedAt.since(c.Now()-c.slack()):
		c.Fail(SlotOnce, "%s is sent the slot %s at %s", id, name, c.Wall())
	}
	if s.sent[slot.UnixMilli()] = c.Now(); !s.begun.set || c.agents[id].editedAt.since(s.begun.at-c.Audit-c.slack()) {
		s.begun = c.stamp()
	}
}

// slotAt returns the last slot up to t.
func slotAt(t time.Time, every time.Duration) time.Time {
	return time.UnixMilli(t.UnixMilli() - t.UnixMilli()%every.Milliseconds())
}

// checkPunctual wants each slot that has come while nothing was in the supervisor's way.
func (c *Checker) checkPunctual(id spec.AgentID) {
	a, s := c.files.agents[id], c.slotsOf(id)
	if a == nil || a.Schedule.Every == 0 || c.run == nil || c.run.command != fact.Up {
		return
	}
	now, every := c.Wall(), a.Schedule.Every
	if c.slots.setBack && slices.ContainsFunc(s.periods, func(p time.Duration) bool { return p != every }) {
		return // A span of time that another period has served is not served again.
	}
	for slot := slotAt(now.Add(-c.slack()), every); ; slot = slot.Add(-every) {
		calm := c.Now() - now.Sub(slot) - c.Audit - c.slack()
		if c.run.began >= calm || !c.steady(id, calm) || c.steppedAt.since(calm) {
			break
		}
		if _, sent := s.sent[slot.UnixMilli()]; !sent {
			c.Fail(NoSlotLost, "%s is never sent the slot %s", id, slot.UTC())
		}
	}
}

// checkSlots is the part of ExpectRest that concerns one agent's schedule.
func (c *Checker) checkSlots(a *fact.Agent, state State) {
	if a.Schedule.Every == 0 || a.State != spec.Running {
		return
	}
	c.checkPunctual(a.ID)
	s, latest := c.slotsOf(a.ID), slotAt(c.Wall().Add(-c.slack()), a.Schedule.Every)
	_, sent := s.sent[latest.UnixMilli()]
	_, newer := s.sent[latest.Add(a.Schedule.Every).UnixMilli()]
	if s.begun.set && !c.agents[a.ID].editedAt.since(s.begun.at-c.Audit-c.slack()) && !a.Schedule.Skip && !c.slots.setBack && !sent && !newer {
		c.Fail(NoSlotLost, "%s never catches up with the slot %s", a.ID, latest.UTC())
	}
	unread := 0
	for _, m := range state.Unread(a.ID) {
		if m.Event.Stream != "" {
			unread++
		}
	}
	if unread > 1 && sent && !c.upsetAt.since(s.sent[latest.UnixMilli()]) && c.run.began < s.sent[latest.UnixMilli()] {
		c.Fail(NoSlotLost, "%s has %d unread slots", a.ID, unread)
	}
}
