package machine

import (
	"fmt"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/disk"
	"github.com/st2/st2/sim/fact"
)

// PlantedPanic is the reason of every panic that Faults causes.
const PlantedPanic = "planted by the simulator"

// supervisor is one st2 process: the actors' world, as a real machine's loop is.
type supervisor struct {
	machine   *Machine
	command   fact.Command
	self      effects.Process
	fs        *disk.Process
	performer *effects.Performer
	watches   *watches
	started   time.Duration
	// dispatching means that the next mailbox's turn is on the timeline.
	dispatching      bool
	finished, failed bool
}

// Command returns what the running supervisor was started as, or "".
func (m *Machine) Command() fact.Command {
	if m.supervisor == nil {
		return ""
	}
	return m.supervisor.command
}

// Start starts a supervisor, unless one holds the lock. `down` kills that one.
func (m *Machine) Start(command fact.Command) {
	plan := actors.Plan{Mode: actors.Once}
	switch command {
	case fact.Up:
		plan.Mode = actors.Resident
	case fact.Down, fact.DownUndeclared:
		m.Kill()
		plan.Mode, plan.Undeclared = actors.Teardown, command == fact.DownUndeclared
	}
	if m.supervisor == nil {
		m.start(command, plan)
	}
}

// Replace is `st2 replace`: it asks a resident supervisor, or runs by itself.
func (m *Machine) Replace(id spec.RuntimeID, whenIdle bool) {
	m.tickets++
	request := messages.Replace{Task: id, Ticket: m.tickets, WhenIdle: whenIdle}
	switch m.Command() {
	case fact.Up:
		m.supervisor.tell(messages.HostActor, request)
	case "":
		m.start(fact.Replace, actors.Plan{Mode: actors.Once, Only: []spec.RuntimeID{id}, Replace: []messages.Replace{request}})
	default:
		return
	}
	m.Note(fact.ReplaceAsked{Replace: request})
}

func (m *Machine) start(command fact.Command, plan actors.Plan) {
	plan.Catalog, plan.Host, plan.Audit, plan.Cores = Catalog, m.Host, m.Audit, 2
	s := &supervisor{machine: m, command: command, fs: m.Disk.Process("st2"), started: m.Now()}
	m.supervisor = s
	m.Note(fact.Began{Command: command})
	m.nameHost()
	s.self = m.newProcess()
	if command == fact.Up && !s.takeCharge() {
		m.tend()
		return
	}
	folder := &effects.Folder{FS: s.fs, Root: Catalog, Loader: catalog.NewLoader(s.fs, Catalog, m.Host)}
	if command == fact.Up {
		s.watches = watch(s, folder)
	}
	s.performer = effects.New(effects.Config{
		Scope: m.scope, Bus: m.busOn(s.fs), Records: records.Open(s.fs, m.scope), Declarations: folder,
		Kernel: kernel{s}, Terminals: func(string) effects.Terminals { return terminals{s} }, Workspaces: workspaces{m},
		Context: spec.Context{Catalog: Catalog, Self: "st2"}, Self: s.self, WatchLaunches: command == fact.Up,
		Tell: func(to messages.ActorID, message messages.Message) { s.event(func() { m.System.Tell(to, message) }) },
		Each: func(n int, do func(int)) {
			for i := range n {
				do(i)
			}
		},
		Poke: func(spec.AgentID) {}, Nudge: s.nudge, Page: s.page, Pulse: s.pulse, Resolver: resolver{}, RunCheck: s.runCheck,
	})
	if s.watches != nil {
		s.performer.Watches, s.performer.Snapshot = s.watches, folder.Loader.Snapshot
	}
	s.performer.ReadOnly = command == fact.Relay
	if m.Faults.FewDescriptors {
		s.performer.MaxWatches = 2
	}
	m.System.Before = s.before
	m.System.Start(plan, s)
	m.tend()
}

// takeCharge writes the host lock, and reports whether st2 up goes on.
func (s *supervisor) takeCharge() bool {
	resident := records.Resident{FS: s.fs, Scope: s.machine.scope, PID: s.self.PID, Sign: func() error { return nil }}
	if err := resident.Announce(s.after); err != nil && !s.fs.Dead() {
		s.machine.Note(fact.Said{Line: "error: " + err.Error()})
		s.finished, s.failed = true, true
		s.fs.Kill()
	}
	return !s.fs.Dead()
}

// Announced reports whether the host lock names the running supervisor.
func (m *Machine) Announced() bool {
	data, _ := m.outside.ReadHead(records.HostLock(m.scope), 32)
	return m.supervisor != nil && string(data) == fmt.Sprintln(m.supervisor.self.PID)
}

// Kill kills the supervisor, if one runs.
func (m *Machine) Kill() {
	if m.supervisor != nil {
		m.supervisor.fs.Kill()
		m.tend()
	}
}

// tend follows every event. It buries a supervisor that has ended, or gives
// one that has mail its next turn.
func (m *Machine) tend() {
	switch s := m.supervisor; {
	case s == nil:
	case s.fs.Dead():
		m.supervisor = nil
		m.System.Halt()
		m.Note(fact.Ended{Finished: s.finished, Clean: s.finished && !s.failed})
		for _, p := range m.programs {
			if p.gated && p.parent == s {
				m.After(m.pause(), func() { m.end(p, crashed) }) // It has read the end of its pipe.
			}
		}
	case !s.dispatching && m.System.Ready() > 0:
		s.dispatching = true
		s.after(0, s.dispatch)
	}
}

func (s *supervisor) dispatch() {
	m, next := s.machine, 0
	if m.Faults.Rough {
		next = m.Line.IntN(m.System.Ready())
	}
	s.dispatching = false
	m.System.Run(next)
}

// after is Machine.After for something that dies with the supervisor.
func (s *supervisor) after(d time.Duration, do func()) {
	s.machine.After(d, func() {
		if !s.fs.Dead() {
			do()
		}
	})
}

func (s *supervisor) tell(to messages.ActorID, message messages.Message) {
	s.after(0, func() { s.machine.System.Tell(to, message) })
}

func (s *supervisor) before(to messages.ActorID, message messages.Message) {
	m, w := s.machine, &s.machine.Faults
	if s.fs.Dead() {
		return
	}
	m.Note(fact.Heard{To: to, Message: message})
	if w.PanicOn != "" && w.PanicIn == to.String() && trips(&w.PanicOn, message) || m.Line.Chance(w.Panic) {
		m.Note(fact.Panicked{Actor: to})
		panic(PlantedPanic)
	}
}

// Now implements actors.World.
func (s *supervisor) Now() messages.Instant { return messages.Instant(s.machine.Now() - s.started) }

// Perform implements actors.World.
func (s *supervisor) Perform(job actors.Job) {
	m := s.machine
	if s.fs.Dead() {
		return
	}
	m.Note(stepOf(job))
	switch e := job.Effect.(type) {
	case messages.Remind:
		late := time.Duration(0)
		if m.Faults.Rough {
			late = m.pause()
		}
		s.after(e.After+late, func() { m.System.Tell(job.From, e.Message) })
	case messages.Finish:
		s.finished = true
		s.fs.Kill()
	case messages.Announce:
		s.announce(e.Report)
		s.record(e.Report.Events)
	case messages.AnswerReplace:
		m.Note(fact.ReplaceAnswered{AnswerReplace: e})
	case messages.ClosePass:
		s.do(job)
	case messages.Work:
		s.after(m.pause(), func() {
			answer := s.do(job)
			pause := m.pause()
			if trips(&m.Faults.Dawdle, e) {
				pause = m.Faults.DawdleFor
			}
			s.after(pause, func() {
				m.Note(fact.Answered(stepOf(job)))
				m.System.Answer(job, answer)
			})
		})
	default:
		s.after(m.pause(), func() { s.do(job) })
	}
}

func stepOf(job actors.Job) fact.Asked { return fact.Asked{From: job.From, Effect: job.Effect} }

func (s *supervisor) do(job actors.Job) messages.Message {
	m, w := s.machine, &s.machine.Faults
	if m.Line.Chance(w.Death) {
		s.fs.Kill()
		return nil
	}
	m.Note(fact.Performed(stepOf(job)))
	// Writers hold the catalog's lock for no time at all, so there is none to wait for.
	answer := s.performer.Do(fsys.NoWait(), job.Effect)
	if trips(&w.DieAfter, job.Effect) || m.Line.Chance(w.Death) {
		s.fs.Kill()
	}
	return answer
}

func (s *supervisor) announce(r messages.Report) {
	s.failed = s.failed || len(r.Errors) > 0 || r.Skipped != ""
	for _, o := range r.Outcomes {
		if o.GaveUp {
			s.machine.Note(fact.Said{Line: "GAVE UP on " + string(o.ID)})
		}
	}
	for _, line := range r.Warnings {
		s.machine.Note(fact.Said{Line: "warning: " + line})
	}
	for _, line := range r.Errors {
		s.machine.Note(fact.Said{Line: "error: " + line})
	}
}

// workspaces renders nothing, and refuses the agents that Faults names.
type workspaces struct{ machine *Machine }

func (w workspaces) Prepare(_ *spec.Fleet, agents []*spec.Agent, _ spec.Context) messages.Prepared {
	for _, a := range agents {
		if a.ID == w.machine.Faults.Unrenderable {
			return messages.Prepared{Refusals: map[spec.AgentID]messages.Refusal{
				a.ID: {Class: messages.LifecycleFault, Reason: "its workspace cannot be rendered"},
			}}
		}
	}
	return messages.Prepared{}
}
