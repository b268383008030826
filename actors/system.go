// Package actors makes every decision of the supervisor. Each actor is a pure
// Step from a message to effects, run by protoactor inside one thin shell.
// The real machine and the simulator perform the effects.
//
//	host                     runs one pass at a time
//	├── watcher/<contract>   turns file events into requests for a pass
//	├── faults               keeps the fault store
//	├── router               holds the inboxes of the operator and of other hosts
//	├── service/<name>       decides one feature, outside the passes
//	└── agent/<ID>           orders its tasks; answers for its children
//	    ├── task/<ID>        one process
//	    ├── inbox/<ID>       files faults and passes them up
//	    └── agent/<ID> …     the declared supervisor graph
package actors

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"

	"github.com/st2/st2/messages"
)

// Actor is the logic inside a shell.
type Actor interface {
	Step(now messages.Instant, m messages.Message) []messages.Effect
}

// World is what the actors run in.
type World interface {
	Now() messages.Instant
	// Perform carries out an effect without blocking. It answers each
	// messages.Work later, and once, through System.Answer.
	Perform(Job)
}

// Job is an effect and the actor that asked for it.
type Job struct {
	From   messages.ActorID
	Effect messages.Effect
	// asker is the very logic that asked. One that has replaced it, after a
	// panic or a move, would take the answer for that to a question of its own.
	asker Actor
}

// answer is a job's outcome in the mail.
type answer struct {
	asker   Actor
	message messages.Message
}

// System runs one supervisor's actors on its caller's goroutine. The caller
// picks which mailbox runs next, which is what makes a run repeatable.
type System struct {
	// Before, if set, sees each message inside its shell, just ahead of Step.
	Before func(to messages.ActorID, m messages.Message)

	proto *actor.ActorSystem
	props *actor.Props
	// ready holds the mailboxes that have mail. A pass bounds it by its actors.
	ready []func()
	// root gives the host a parent to contain its panics.
	root      *shell
	spawning  *shell
	spawned   uint64
	directory map[messages.ActorID]*shell

	world  World
	plan   Plan
	ledger *Ledger
	// work counts the Work in flight, and passWork the part that holds a pass open.
	work, passWork int
	// serial holds each actor's SerialWork, of which the first is in flight.
	serial map[messages.ActorID][]Job
	// stirred means that something has happened since the last Drained.
	stirred bool
	// requests holds what the host has yet to answer, in case it panics.
	requests []messages.Replace
}

// NewSystem returns a system with no supervisor in it yet.
func NewSystem() *System {
	s := &System{directory: map[messages.ActorID]*shell{}}
	s.proto = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	// The stream's own subscribers throttle dead letters by the wall clock.
	s.proto.EventStream = eventstream.NewEventStream()
	s.props = actor.PropsFromProducer(func() actor.Actor { return s.spawning },
		actor.WithDispatcher(dispatcher{s}),
		actor.WithMailbox(actor.UnboundedLockfree()), // An empty one holds no buffer.
		actor.WithOnInit(func(ctx actor.Context) { s.spawning.ctx = ctx }))
	s.root = &shell{system: s}
	s.spawning = s.root
	s.proto.Root.Spawn(s.props)
	s.Settle()
	return s
}

// Start begins a supervisor run. Nothing carries over from an earlier one,
// whose unanswered Work must be dropped.
func (s *System) Start(plan Plan, world World) {
	s.Halt()
	s.world, s.plan, s.ledger = world, plan, NewLedger()
	s.place(messages.HostActor, s.root)
	s.Tell(messages.HostActor, messages.Begin{})
	for _, request := range plan.Replace {
		s.Tell(messages.HostActor, request)
	}
}

// Halt ends the run at once, as the death of its process would.
func (s *System) Halt() {
	s.dismiss(s.directory[messages.HostActor])
	s.work, s.passWork, s.stirred, s.requests = 0, 0, false, nil
	s.serial = map[messages.ActorID][]Job{}
	s.Settle()
}

// Ledger returns the run's restart accounts.
func (s *System) Ledger() *Ledger { return s.ledger }

// Tell delivers a message from outside.
func (s *System) Tell(to messages.ActorID, m messages.Message) {
	if sh := s.directory[to]; sh != nil {
		s.proto.Root.Send(s.awaken(sh).Self(), m)
	}
}

// Answer completes a job of Work.
func (s *System) Answer(job Job, m messages.Message) {
	s.count(job.Effect, -1)
	s.stirred = true
	if _, serial := job.Effect.(messages.SerialWork); serial {
		if s.serial[job.From] = s.serial[job.From][1:]; len(s.serial[job.From]) > 0 {
			s.world.Perform(s.serial[job.From][0])
		}
	}
	if sh := s.directory[job.From]; sh != nil && sh.ctx != nil {
		s.proto.Root.Send(sh.ctx.Self(), answer{asker: job.asker, message: m})
	}
	s.noteDrained()
}

// Ready returns the number of mailboxes that can run.
func (s *System) Ready() int { return len(s.ready) }

// Run empties the i-th ready mailbox.
func (s *System) Run(i int) {
	run := s.ready[i]
	s.ready[i], s.ready[0] = s.ready[0], nil
	s.ready = s.ready[1:]
	run()
	s.noteDrained()
}

// Settle runs mailboxes, oldest first, until none has mail.
func (s *System) Settle() {
	for len(s.ready) > 0 {
		s.Run(0)
	}
}

// Path returns an actor's ancestors, nearest first.
func (s *System) Path(id messages.ActorID) []messages.ActorID {
	var path []messages.ActorID
	for sh := s.directory[id]; sh != nil && sh.parent != s.root; sh = sh.parent {
		path = append(path, sh.parent.id)
	}
	return path
}

func (s *System) parentOf(id messages.ActorID) messages.ActorID {
	if sh := s.directory[id]; sh != nil && sh.parent != s.root {
		return sh.parent.id
	}
	return messages.HostActor
}

// noteDrained ends the host's waits. Counting here, and not by replies, means
// that an actor which panics or is dismissed cannot hold a pass open.
func (s *System) noteDrained() {
	if len(s.ready) > 0 || s.passWork > 0 || !s.stirred {
		return
	}
	s.stirred = false
	s.Tell(messages.HostActor, messages.Drained{Idle: s.work == 0})
	if len(s.ready) > 0 {
		s.Run(0) // At once, while it is still true.
	}
}

func (s *System) count(e messages.Effect, n int) {
	if _, ok := e.(messages.Work); ok {
		s.work += n
	}
	if _, ok := e.(messages.PassWork); ok {
		s.passWork += n
	}
}

func (s *System) perform(from *shell, e messages.Effect) {
	s.stirred = true
	switch e := e.(type) {
	case messages.Tell:
		s.Tell(e.To, e.Message)
	case messages.TellParent:
		s.Tell(s.parentOf(e.Of), e.Message)
	case messages.Spawn:
		if parent := s.directory[e.Under]; parent != nil && s.directory[e.Actor] == nil {
			s.place(e.Actor, parent)
		}
	case messages.Dismiss:
		s.dismiss(s.directory[e.Actor])
	case messages.AnswerReplace:
		if i := slices.Index(s.requests, e.Request); i >= 0 {
			s.requests = slices.Delete(s.requests, i, i+1)
		}
		s.world.Perform(Job{From: from.id, Effect: e})
	default:
		s.count(e, 1)
		job := Job{From: from.id, Effect: e, asker: from.logic}
		if _, serial := e.(messages.SerialWork); serial {
			if s.serial[from.id] = append(s.serial[from.id], job); len(s.serial[from.id]) > 1 {
				return
			}
		}
		s.world.Perform(job)
	}
}

func (s *System) place(id messages.ActorID, parent *shell) {
	sh := &shell{system: s, id: id, parent: parent}
	s.directory[id] = sh
	parent.adopt(sh)
}

// awaken spawns an actor at its first message. Most inboxes never get one.
func (s *System) awaken(sh *shell) actor.Context {
	if sh.ctx != nil {
		return sh.ctx
	}
	parent := s.awaken(sh.parent)
	s.spawning, sh.logic = sh, s.plan.newActor(sh.id, s.ledger)
	// A dismissed actor keeps its name until it has stopped, so names are serial.
	s.spawned++
	if _, err := parent.SpawnNamed(s.props, strconv.FormatUint(s.spawned, 36)); err != nil {
		panic(fmt.Errorf("cannot spawn %s: %w", sh.id, err))
	}
	return sh.ctx
}

func (s *System) dismiss(sh *shell) {
	if sh == nil {
		return
	}
	sh.parent.disown(sh)
	sh.retire()
	if sh.ctx != nil {
		s.proto.Root.Stop(sh.ctx.Self())
	}
}

type dispatcher struct{ system *System }

func (d dispatcher) Schedule(run func()) { d.system.ready = append(d.system.ready, run) }
func (dispatcher) Throughput() int       { return math.MaxInt }
