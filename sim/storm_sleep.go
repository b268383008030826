package sim

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/machine"
	"github.com/st2/st2/sim/timeline"
)

// drawSleepers makes most agents of some fleets sleep.
func drawSleepers(line *timeline.Timeline, f *Fleet) {
	if !line.Chance(0.3) {
		return
	}
	f.Settings.MaxAwake = line.IntN(3)
	for _, a := range f.Agents {
		a.SleepAfter = timeline.Pick(line, 0, 3*time.Second, 3*time.Second, 12*time.Second)
	}
}

// restTime is how long it may take for each sleeper to have had its place, and fallen asleep.
func (f *Fleet) restTime() (d time.Duration) {
	for _, a := range f.Agents {
		if a.SleepAfter > 0 {
			d += 2*a.SleepAfter + 15*time.Second
		}
	}
	return d
}

// runCouriers has each sleeper told of its mail while it runs.
func (r *run) runCouriers(f fact.Fact) {
	var id spec.AgentID
	switch f := f.(type) {
	case fact.Mailed:
		id = f.To
	case fact.Launched:
		id = f.Agent
	default:
		return
	}
	if a := r.agent(id); a != nil && a.SleepAfter > 0 {
		r.host.After(time.Millisecond, func() { r.host.Announce(a.Main().ID) })
	}
}

// troubleSleepers gives a fleet that sleeps its own disturbances.
func (s *storm) troubleSleepers() {
	if s.fleet.restTime() == 0 {
		return
	}
	s.repertoire = append(s.repertoire, s.sendMail, s.sendMail, s.occupy, s.occupy, s.rouse)
	s.listeners = append(s.listeners, s.raceSleep)
}

func (s *storm) rouse() { s.host.Rouse(s.anyTask().ID) }

// occupy wakes an agent first, since most would be asleep.
func (s *storm) occupy() {
	id := spec.RuntimeID(s.anyAgent().ID)
	s.host.Rouse(id)
	s.wait(time.Microsecond + s.line.UpTo(4*time.Second))
	s.occupyTask(id)
}

func (s *storm) occupyTask(id spec.RuntimeID) {
	s.host.Occupy(id, timeline.Pick(s.line, fact.InATurn, fact.AtAPrompt, fact.Viewed, fact.HasAChild), s.spell())
}

// raceSleep brings mail or work just as an agent is chosen to sleep.
func (s *storm) raceSleep(f fact.Fact) {
	heard, _ := f.(fact.Heard)
	if _, chosen := heard.Message.(messages.Doze); !chosen || !s.raging || s.line.Chance(0.5) {
		return
	}
	s.host.After(s.line.UpTo(timeline.Pick(s.line, time.Millisecond, 8*machine.SlowestStep)), func() {
		if s.line.Chance(0.3) {
			s.occupyTask(spec.RuntimeID(heard.To.Name))
		} else if a := s.agent(spec.AgentID(heard.To.Name)); a != nil {
			s.host.Send(a.ID)
		}
	})
}
