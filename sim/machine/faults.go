package machine

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// The most by which Faults.Rough delays things. Checkers allow for them.
const (
	SlowestStep  = 50 * time.Millisecond
	SlowestEvent = 2 * time.Second
	// steadyStep is what each step takes otherwise.
	steadyStep = 100 * time.Microsecond
)

// Faults is the faults that a machine meets at present. It can change at any
// time, and the zero value has none. The numbers are probabilities.
type Faults struct {
	// Rough makes each step take a random time, and mailboxes run in random order.
	Rough bool
	// Death strikes the supervisor before or after an effect, and DeathInside
	// at a system call. There, with Interleave, a task crashes.
	Death, DeathInside, Interleave float64
	// Panic strikes an actor as it gets a message.
	Panic float64
	// An event is a change to a file, or the news of an exit.
	LostEvent, LateEvent, RepeatedEvent float64
	DiskError, KernelError, PagerError  float64
	DiskFull                            bool
	// FailedCheck is the chance that a job's check fails.
	FailedCheck float64
	// Unreadable is the end of the paths at which every step fails.
	Unreadable string
	// Unrenderable is an agent whose workspace cannot be rendered.
	Unrenderable spec.AgentID
	// A supervisor that starts with one of these cannot set up that watcher.
	BlindToDeclarations, BlindToCommits bool
	// One that starts with FewDescriptors can watch only two exits at once.
	FewDescriptors bool

	// Dawdle names an effect whose answer takes DawdleFor, once.
	Dawdle    string
	DawdleFor time.Duration
	// DieAfter names an effect after which the supervisor is killed, once.
	DieAfter string
	// DieWriting is part of a path, at whose creation it is killed, once.
	DieWriting string
	// PanicIn and PanicOn name an actor and a message on which it panics, once.
	PanicIn, PanicOn string
}

// Conduct is how one launch of a program behaves. The zero value runs for
// ever, and ends on SIGTERM.
type Conduct struct {
	// Unnamed keeps a terminal's child out of its record.
	Unnamed bool
	// Missing means that it cannot be executed.
	Missing bool
	// After Lifetime, unless that is zero, it ends with Exit.
	Lifetime time.Duration
	Exit     messages.Exit
	// Boot is how long a harness takes to report its state.
	Boot        time.Duration
	IgnoresTerm bool
	// Hang is how long it outlasts even SIGKILL.
	Hang time.Duration
	// Straggler leaves a child in its group; Daemon, one in a session of its own.
	Straggler, Daemon bool
}

var crashed = messages.Exit{Known: true, Code: 1}

// pause is the time that one step takes.
func (m *Machine) pause() time.Duration {
	switch {
	case !m.Faults.Rough:
		return steadyStep
	case m.Line.Chance(0.3):
		return 0 // Then it can overtake a mailbox that is ready.
	}
	return m.Line.UpTo(SlowestStep)
}

// event delivers something that may be lost, late or repeated.
func (s *supervisor) event(deliver func()) {
	m := s.machine
	if m.Line.Chance(m.Faults.LostEvent) {
		return
	}
	if m.Line.Chance(m.Faults.RepeatedEvent) {
		s.after(m.Line.UpTo(SlowestEvent), deliver)
	}
	if m.Line.Chance(m.Faults.LateEvent) {
		s.after(m.Line.UpTo(SlowestEvent), deliver)
	} else {
		s.after(0, deliver)
	}
}

// trips reports whether a wire is set for this kind of step, and spends it.
func trips[T any](wire *string, step T) bool {
	if *wire == "" || *wire != fact.NameOf(step) {
		return false
	}
	*wire = ""
	return true
}
