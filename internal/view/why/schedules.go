package why

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

// NextSlot is when a schedule next sends its message.
type NextSlot struct {
	Name spec.StreamName `json:"name"`
	At   time.Time       `json:"next"`
}

func (a *account) schedules() {
	agent, now := a.agent.Spec, a.fleet.Taken
	for _, s := range agent.Streams {
		if s.Schedule == nil {
			continue
		}
		rule := s.Schedule.Rule()
		if s.Schedule.Every > 0 {
			rule = "every " + spec.FormatDuration(s.Schedule.Every)
		}
		cursor, err := bus.Real().Agent(agent.Source.Dir).Cursor(s.Name)
		switch next := cursor.Upcoming(s.Schedule, now); {
		case agent.Desired.State != spec.Running:
			a.say("Its schedule %s (%s) sends nothing while it is %s.", s.Name, rule, agent.Desired.State)
		case err != nil:
			a.say("Its schedule %s (%s) is held up: %v.", s.Name, rule, err)
		case !next.IsZero():
			a.say("Its schedule %s (%s) is next due at %s, in %s.", s.Name, rule, human.Time(next, now), human.Duration(next.Sub(now)))
			a.Schedules = append(a.Schedules, NextSlot{s.Name, next})
		}
	}
}
