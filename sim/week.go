package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/check"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/machine"
	"github.com/st2/st2/sim/timeline"
)

const (
	day        = 24 * time.Hour
	weekTeam   = 50
	weekAudit  = 5 * time.Minute
	jobsAnHour = 10
	// holiday is a sleep of the machine that outlasts every cap on age.
	holiday = 100 * day
)

// Week is a long run of one team, with a storm in each hour.
type Week struct {
	Seed uint64
	Days int
}

// WeekResult is what a week came to.
type WeekResult struct {
	Steps, Jobs int
	// Stores has each store at its fullest.
	Stores []check.Fill
}

// week is a storm that returns each hour, and the people who work through it.
type week struct {
	*team
	// meant is the fleet that its operator puts back each evening.
	meant  []*fact.Agent
	stores check.Stores
}

// Run plays the week. Each of its days must end at rest, with the queue drained.
func (o Week) Run() (WeekResult, error) {
	line := timeline.New(o.Seed)
	fleet := generateTeam(line)
	s := &storm{
		run:     newRun(line, *fleet, machine.Config{System: actors.NewSystem(), Audit: weekAudit, Scopes: line.Chance(0.3), KeepsHistory: true}),
		editing: map[spec.AgentID]bool{}, sick: map[spec.RuntimeID]machine.Conduct{}, quirks: 0.05,
	}
	w := &week{team: &team{storm: s, lazy: 0.3, booted: map[spec.AgentID]bool{}}, meant: fleet.Agents}
	s.listeners, s.host.Conduct = append(s.listeners, s.react, w.react, w.readMail), s.conduct
	violation := s.play(func() {
		w.begin()
		for n := 1; n <= o.Days && s.checker.Violation() == nil; n++ {
			if n == o.Days/2+1 {
				s.host.Sleep(holiday)
			}
			w.workUntil(time.Duration(n) * day)
		}
		w.drain()
	})
	result := WeekResult{Steps: s.steps, Jobs: len(w.jobs), Stores: w.stores.Fullest}
	if violation != nil {
		return result, &Failure{Seed: o.Seed, Err: violation}
	}
	return result, nil
}

func generateTeam(line *timeline.Timeline) *Fleet {
	f := &Fleet{Host: localHost, Settings: fact.Settings{
		EscalateAfter: 25 * time.Second, MaxStarting: 4, MaxAwake: 8, StuckAfter: 5 * time.Second, Profiles: true,
	}}
	for range weekTeam {
		a := generateAgent(line, f.Agents)
		if a.Schedule = (fact.Schedule{}); line.Chance(0.2) {
			a.Schedule.Every = timeline.Pick(line, 5*time.Minute, 30*time.Minute, 2*time.Hour)
		}
		a.Tasks[0].Keep, a.Tasks[0].AdoptOnly = false, false // Either would leave its jobs undone for good.
		a.SleepAfter = timeline.Pick(line, 0, 0, 12*time.Second)
		f.Agents = append(f.Agents, a)
	}
	return f
}

func (w *week) begin() {
	for _, a := range w.fleet.Agents {
		w.host.Save(a)
	}
	w.repertoire = append(w.everyDisturbance(), w.meddle, w.troubleHolder)
	w.troubleSleepers()
	w.added = mostAdded // The team stays the same.
	w.host.Start(fact.Up)
}

// workUntil is one day: storms, an evening in which the operator tidies up, and a night.
func (w *week) workUntil(end time.Duration) {
	for w.host.Now() < end-3*time.Hour {
		next := w.host.Now() + time.Hour
		w.rage()
		w.wait(max(next-w.host.Now(), 0))
	}
	w.restoreFleet()
	w.retryJobs()
	w.host.ClearInbox()
	w.calm()
	w.wait(max(end-w.host.Now(), 0))
	w.stores.Measure(w.checker, w.host.Disk.Files())
}

// rage is one storm. It brings new jobs, and leaves its damage until the evening.
func (w *week) rage() {
	w.raging = true
	w.host.Faults = w.drawFaults()
	w.host.Faults.FailedCheck = 0.3
	for range jobsAnHour {
		w.host.After(w.line.UpTo(disturbances*longestSpell/3), w.add)
	}
	for range disturbances {
		w.wait(time.Microsecond + w.line.UpTo(longestSpell))
		timeline.Pick(w.line, w.repertoire...)()
	}
	w.host.Spend(w.anyAgent().ID)
	w.raging = false
	w.wait(longestSpell + time.Second)
	w.host.Faults = machine.Faults{Rough: w.host.Faults.Rough}
	w.slowSchedules()
}

// slowSchedules takes back the storm's schedules, whose slots are seconds apart.
func (w *week) slowSchedules() {
	for _, a := range w.fleet.Agents {
		if every := a.Schedule.Every; every > 0 && every <= time.Minute && !w.editing[a.ID] {
			a = a.Clone()
			a.Schedule = fact.Schedule{}
			w.mean(a)
			w.host.Save(a)
		}
	}
}

// restoreFleet undoes the day's edits.
func (w *week) restoreFleet() {
	for _, a := range w.meant {
		w.mean(a)
		w.host.Save(a)
	}
}

func (w *week) retryJobs() {
	for _, j := range w.host.Jobs() {
		if j.State == "failed" || j.State == "cancelled" {
			i := slices.IndexFunc(w.jobs, func(id messages.JobID) bool { return fmt.Sprint(id) == j.ID })
			w.host.MoveJob(messages.JobMove{Job: w.jobs[i], Step: messages.RetryJob})
		}
	}
}

// drain wants every job done. Each harness reports that it is idle, as a real one does by itself.
func (w *week) drain() {
	const rounds = 50
	var open []fact.Job
	for range rounds {
		if open = slices.DeleteFunc(w.host.Jobs(), func(j fact.Job) bool { return j.State == "done" }); len(open) == 0 {
			return
		}
		w.retryJobs()
		for _, j := range open {
			if j.Holder != "" { // One that has fallen asleep over its job keeps it.
				w.host.Rouse(spec.RuntimeID(j.Holder))
			}
		}
		for _, a := range w.fleet.Agents {
			if a.Main().Harness && w.host.Runs(a.Main().ID) {
				w.host.RateLimit(a.ID, true)
			}
		}
		w.wait(weekAudit)
	}
	w.checker.Fail(check.QueueDrained, "%d jobs are not done, first %+v, for %+v", len(open), open[0], w.agent(open[0].To))
}

// readMail has the agents archive most of their mail.
func (w *week) readMail(f fact.Fact) {
	if m, ok := f.(fact.Mailed); ok && w.line.Chance(0.8) {
		w.host.After(w.line.UpTo(longestSpell), func() { w.host.Archive(m.To, bus.Name(m.Name)) })
	}
}
