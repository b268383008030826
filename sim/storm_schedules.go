package sim

import (
	"time"

	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/timeline"
)

func generateSchedule(line *timeline.Timeline) fact.Schedule {
	return fact.Schedule{Every: timeline.Pick(line, 15*time.Second, 40*time.Second, time.Minute), Skip: line.Chance(0.3)}
}

// reschedule gives an agent a schedule, another one, or none.
func (s *storm) reschedule() {
	a, done := s.claim()
	if a == nil {
		return
	}
	a = a.Clone()
	a.Schedule = timeline.Pick(s.line, generateSchedule(s.line), generateSchedule(s.line), fact.Schedule{})
	s.mean(a)
	s.host.Save(a)
	done()
}

// wobbleClock steps the clock and later steps it back, so that the same slots come twice.
func (s *storm) wobbleClock() {
	by := timeline.Pick[time.Duration](s.line, -1, 1) * s.line.UpTo(timeline.Pick(s.line, time.Minute, time.Hour))
	s.host.StepClock(by)
	s.host.After(s.spell(), func() { s.host.StepClock(-by) })
}
