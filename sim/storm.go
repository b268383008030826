package sim

import (
	"fmt"
	"io"
	"strings"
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
	// disturbances is how many things happen in a storm, on top of its standing faults.
	disturbances = 14
	// longestSpell bounds whatever a disturbance begins, such as a hang or a full disk.
	longestSpell = 20 * time.Second
)

// storm is a run in which a seed chooses everything that goes wrong.
type storm struct {
	*run
	raging bool
	// repertoire holds the disturbances of this seed. Leaving some out lets the others meet more often.
	repertoire []func()
	// editing holds the agents whose file is being changed.
	editing map[spec.AgentID]bool
	// sick holds the conduct of the tasks that misbehave at each launch.
	sick map[spec.RuntimeID]machine.Conduct
	// quirks is the chance of each bad habit in a launch; answers, that mail is answered.
	quirks, answers float64
	// added counts the new agents, and victim is the index of the last one picked.
	added, victim int
}

// simulate runs one seed, and returns its number of steps.
func simulate(system *actors.System, seed uint64, fleet *Fleet, trace io.Writer) (int, *check.Violation) {
	line := timeline.New(seed)
	if fleet == nil {
		fleet = generateFleet(line)
	}
	s := &storm{
		run:    newRun(line, *fleet, machine.Config{System: system, Audit: auditFor(fleet), Foreign: line.Chance(0.1), Scopes: line.Chance(0.3)}),
		raging: true, editing: map[spec.AgentID]bool{}, sick: map[spec.RuntimeID]machine.Conduct{},
		quirks: timeline.Pick(line, 0, 0.05, 0.25), answers: timeline.Pick(line, 0, 0.5, 1),
	}
	if trace != nil {
		s.traceTo(trace)
	}
	s.listeners, s.host.Conduct = append(s.listeners, s.react), s.conduct
	violation := s.play(func() {
		s.begin()
		for range disturbances {
			s.wait(time.Microsecond + line.UpTo(longestSpell))
			timeline.Pick(line, s.repertoire...)()
		}
		s.calm()
	})
	return s.steps, violation
}

func (s *storm) drawFaults() machine.Faults {
	rate := func(most float64) float64 { return most * timeline.Pick(s.line, 0, 0, 0.2, 1) }
	return machine.Faults{
		Rough: s.line.Chance(0.9), Death: rate(0.01), DeathInside: rate(0.002), Interleave: rate(0.003), Panic: rate(0.01),
		LostEvent: rate(0.4), LateEvent: rate(0.4), RepeatedEvent: rate(0.4), PagerError: rate(0.5),
		BlindToDeclarations: s.line.Chance(0.1), BlindToCommits: s.line.Chance(0.1), FewDescriptors: s.line.Chance(0.1),
	}
}

func (s *storm) everyDisturbance() []func() {
	return []func(){
		s.crash, s.sicken, s.sicken, s.killHolder, s.startByHand, s.reusePID, s.raceRetirement,
		s.edit, s.editStorm, s.deleteAgent, s.addAgent, s.interruptCommit, s.host.Overflow,
		s.host.Kill, s.runCommand, s.replace, s.unpark, s.sendMail, s.rateLimit, s.host.Acknowledge,
		s.act, s.act, s.writeNotes, s.reschedule, s.wobbleClock,
		s.fillDisk, s.hideEvidence, s.breakWorkspace, s.stepClock, s.sleep, s.cutPower, s.deleteRecord, s.rename, s.outage,
	}
}

func (s *storm) begin() {
	s.host.Faults = s.drawFaults()
	s.note(fact.Remark(fmt.Sprintf("foreign pty %t, scopes %t, faults %+v", s.host.Foreign, s.host.Scopes, s.host.Faults)))
	for _, a := range s.fleet.Agents {
		s.note(fact.Remark(fmt.Sprintf("%+v", *a)))
		s.host.Save(a)
	}
	if task := s.anyTask(); task.Kind != "" && !task.AdoptOnly && s.line.Chance(0.2) {
		s.host.StartNeighbour(task.ID, task.Kind, s.spell())
	}
	s.repertoire = []func(){s.crash, s.edit}
	for _, disturb := range s.everyDisturbance() {
		if s.line.Chance(0.5) {
			s.repertoire = append(s.repertoire, disturb)
		}
	}
	s.troubleSleepers()
	s.beginJobs()
	s.host.Start(fact.Up)
}

// calm ends the faults. The supervisor that has been through them stays, if it has survived.
func (s *storm) calm() {
	s.raging = false
	s.wait(longestSpell + time.Second)
	s.host.Faults = machine.Faults{Rough: s.host.Faults.Rough}
	s.note(fact.Remark("the faults stop"))
	s.host.RestAll()
	s.host.EndOutage()
	s.wait(longestSpell + s.host.Audit)
	for _, id := range s.host.Parked() {
		s.host.Unpark(id)
	}
	s.awaitProvider()
	s.settle()
}

// react is how the service manager and the agents respond to what happens.
func (s *storm) react(f fact.Fact) {
	switch f := f.(type) {
	case fact.Ended:
		s.host.After(s.line.UpTo(longestSpell/2), func() {
			if s.raging && s.line.Chance(0.15) {
				s.host.Start(fact.UpOnce)
			}
			s.host.Start(fact.Up)
		})
	case fact.Mailed:
		if len(f.Faults) > 0 && s.line.Chance(s.answers) {
			s.host.After(s.line.UpTo(longestSpell), func() { s.host.Archive(f.To, bus.Name(f.Name)) })
		}
	}
}

func (s *storm) conduct(id spec.RuntimeID) machine.Conduct {
	if !s.raging {
		return machine.Conduct{Boot: s.line.UpTo(time.Second)}
	}
	c := s.sick[id]
	c.Boot = s.line.UpTo(longestSpell)
	c.IgnoresTerm, c.Straggler, c.Daemon = s.line.Chance(s.quirks), s.line.Chance(s.quirks), s.line.Chance(s.quirks)
	if s.line.Chance(s.quirks / 2) {
		c.Hang = s.spell()
	}
	return c
}

func (s *storm) spell() time.Duration { return time.Duration(1 + s.line.Int64N(int64(longestSpell))) }

// forAWhile sets something for a spell, and then clears it.
func forAWhile[T any](s *storm, what string, setting *T, value T) {
	s.note(fact.Remark(what))
	*setting = value
	s.host.After(s.line.UpTo(longestSpell), func() {
		var none T
		*setting = none
		s.note(fact.Remark("over: " + what))
	})
}

// anyAgent often stays with the last one, so that disturbances collide.
func (s *storm) anyAgent() *fact.Agent {
	if s.line.Chance(0.6) {
		s.victim = s.line.IntN(len(s.fleet.Agents))
	}
	return s.fleet.Agents[s.victim]
}

func (s *storm) anyTask() fact.Task {
	if tasks := s.anyAgent().Tasks; len(tasks) > 0 {
		return timeline.Pick(s.line, tasks...)
	}
	return fact.Task{ID: "nothing"}
}

func (s *storm) anyExit() messages.Exit {
	return timeline.Pick(s.line, messages.Exit{Known: true}, messages.Exit{Known: true, Code: 1}, messages.Exit{Known: true, Signal: 11})
}

func (s *storm) crash()      { s.host.Crash(s.anyTask().ID, s.anyExit()) }
func (s *storm) killHolder() { s.host.KillHolder(s.anyTask().ID) }
func (s *storm) replace()    { s.host.Replace(s.anyTask().ID, s.line.Chance(0.5)) }
func (s *storm) sendMail()   { s.host.Send(s.anyAgent().ID) }
func (s *storm) sleep()      { s.host.Sleep(s.line.UpTo(24 * time.Hour)) }

// sicken makes a task die at every launch, or fail to launch, for a spell.
func (s *storm) sicken() {
	id := s.anyTask().ID
	s.sick[id] = machine.Conduct{Missing: s.line.Chance(0.25), Lifetime: 1 + s.line.UpTo(longestSpell), Exit: s.anyExit()}
	s.host.After(s.spell(), func() { delete(s.sick, id) })
	s.host.Crash(id, s.anyExit())
}

func (s *storm) startByHand() {
	if a := s.anyAgent(); a.Host == s.fleet.Host && a.Main() != nil && a.Main().AdoptOnly && a.Main().Kind == spec.PTY {
		s.host.StartByHand(a.ID, a.Main().ID)
	}
}

// reusePID ends a task, and hands its number on before the supervisor can look.
func (s *storm) reusePID() {
	id, unseen := s.anyTask().ID, s.line.Chance(0.5)
	if unseen {
		s.host.Kill()
	}
	s.host.Crash(id, s.anyExit())
	s.host.ReusePID(id, unseen && s.line.Chance(0.5), s.spell())
}

// deleteRecord takes a running task's record while no supervisor remembers it.
func (s *storm) deleteRecord() {
	if task := s.anyTask(); task.Kind == spec.Exec && s.host.Runs(task.ID) {
		s.host.Kill()
		s.host.DeleteRecord(task.ID)
	}
}

func (s *storm) runCommand() {
	command := timeline.Pick(s.line, fact.UpOnce, fact.Down, fact.DownUndeclared, fact.Replace)
	s.host.Kill()
	if command == fact.Replace {
		s.replace()
	} else {
		s.host.Start(command)
	}
}

func (s *storm) unpark() {
	s.host.Unpark(timeline.Pick(s.line, append(s.host.Parked(), s.anyTask().ID)...))
}

func (s *storm) rateLimit() {
	if a := s.anyAgent(); a.Host == s.fleet.Host {
		if s.line.Chance(0.3) {
			s.host.Kill()
			s.crash()
		}
		s.host.RateLimit(a.ID, false)
		s.host.After(s.spell(), func() { s.host.RateLimit(a.ID, true) })
	}
}

// fillDisk sometimes takes the supervisor too, so that the next one starts without room.
func (s *storm) fillDisk() {
	forAWhile(s, "the disk is full", &s.host.Faults.DiskFull, true)
	if s.line.Chance(0.3) {
		s.host.Kill()
		s.host.Start(fact.Up)
	}
}

func (s *storm) hideEvidence() {
	w := &s.host.Faults
	forAWhile(s, "system calls fail", timeline.Pick(s.line, &w.DiskError, &w.KernelError), timeline.Pick(s.line, 0.03, 0.3, 1))
}

func (s *storm) breakWorkspace() {
	a := s.anyAgent()
	forAWhile(s, "the workspace of "+string(a.ID)+" is broken", &s.host.Faults.Unrenderable, a.ID)
}

func (s *storm) stepClock() {
	s.host.StepClock(timeline.Pick[time.Duration](s.line, -1, 1) * s.line.UpTo(24*time.Hour))
}

func (s *storm) rename() {
	s.host.Rename(timeline.Pick(s.line, strings.ToUpper(string(s.fleet.Host)), "dhcp-7.lan"))
}

func (s *storm) cutPower() {
	if s.line.Chance(0.3) {
		s.host.CutPower()
	}
}
