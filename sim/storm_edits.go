package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/timeline"
)

// mostAdded bounds the agents that a storm adds.
const mostAdded = 2

// revise returns an agent with one thing changed.
func (s *storm) revise(old *fact.Agent) *fact.Agent {
	a := old.Clone()
	side := slices.IndexFunc(a.Tasks, func(t fact.Task) bool { return t.ID == spec.RuntimeID(a.ID+".side") })
	switch choice := s.line.IntN(10); {
	case choice < 4 && a.State != spec.Running:
		a.State = spec.Running
	case choice < 4:
		a.State = timeline.Pick(s.line, spec.Suspended, spec.Retired)
	case choice < 6:
		// This can make a cycle, which must not stop anything.
		a.Supervisor = timeline.Pick(s.line, s.anyAgent().ID, s.anyAgent().ID, s.anyAgent().ID, "", "nobody")
	case choice == 6:
		a.Restart = generatePolicy(s.line)
	case choice == 7:
		a.Name = fmt.Sprint("Name ", s.line.IntN(100))
	case side < 0:
		a.Tasks = append(a.Tasks, generateSideTask(s.line, a.ID))
	case choice == 8:
		a.Tasks[side] = generateSideTask(s.line, a.ID)
	default:
		a.Tasks = slices.Delete(a.Tasks, side, side+1)
	}
	return a
}

// claim picks an agent whose file nobody is writing, and returns how to say that one is done.
func (s *storm) claim() (a *fact.Agent, done func()) {
	if a = s.anyAgent(); s.editing[a.ID] {
		return nil, nil
	}
	s.editing[a.ID] = true
	return a, func() { delete(s.editing, a.ID) }
}

func (s *storm) edit() {
	a, done := s.claim()
	if a == nil {
		return
	}
	a = s.revise(a)
	s.mean(a)
	switch s.line.IntN(3) {
	case 0:
		s.commit(a, false, done)
	case 1:
		s.host.Save(a)
		done()
	default:
		s.repeat(3, time.Second, func(i int) { s.host.SaveInPlace(a, i) }, done)
	}
}

// repeat calls do n times, with pauses no longer than most, and then done.
func (s *storm) repeat(n int, most time.Duration, do func(i int), done func()) {
	var at time.Duration
	for i := range n {
		s.host.After(at, func() { do(i) })
		at += time.Microsecond + s.line.UpTo(most)
	}
	s.host.After(at, done)
}

// editStorm saves one file again and again, sometimes for longer than a watcher may wait.
func (s *storm) editStorm() {
	a, done := s.claim()
	if a == nil {
		return
	}
	if s.line.Chance(0.1) {
		const saves, apart = 200, 1900 * time.Microsecond
		for i := range saves {
			s.host.After(time.Duration(i)*apart, func() { s.host.SaveInPlace(a, 2) })
		}
		s.host.After(saves*apart, done)
		return
	}
	s.repeat(2+s.line.IntN(6), 20*time.Millisecond, func(int) {
		a = s.revise(a)
		s.mean(a)
		s.host.Save(a)
	}, done)
}

// raceRetirement retires an agent just as its task is about to be restarted.
func (s *storm) raceRetirement() {
	a, done := s.claim()
	if a == nil {
		return
	}
	a = a.Clone()
	a.State = spec.Retired
	s.mean(a)
	for _, t := range a.Tasks {
		s.host.Crash(t.ID, s.anyExit())
	}
	s.host.Send(a.ID)
	s.host.After(s.line.UpTo(a.Restart.Delay%longestSpell+100*time.Millisecond), func() { s.commit(a, false, done) })
}

func (s *storm) interruptCommit() {
	a, done := s.claim()
	if a == nil {
		return
	}
	a = s.revise(a)
	s.mean(a)
	s.commit(a, true, func() { s.host.After(s.line.UpTo(longestSpell), func() { s.commit(a, false, done) }) })
}

// deleteAgent removes a file, until a later edit brings it back.
func (s *storm) deleteAgent() {
	if a, done := s.claim(); a != nil {
		s.host.Delete(a.ID)
		done()
	}
}

func (s *storm) addAgent() {
	if s.added < mostAdded {
		s.added++
		a := generateAgent(s.line, s.fleet.Agents)
		if a.Host = s.fleet.Host; s.agent(a.ID) == nil {
			s.mean(a)
			s.host.Save(a)
		}
	}
}
