package messages

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"github.com/st2/st2/catalog/spec"
)

// Generation is one launch of a task. A PTY task's process is its holder.
type Generation struct {
	Task      spec.RuntimeID
	Kind      spec.TaskKind
	PID       int
	CreatedAt string
	// Start is the kernel's start token of an exec task, and zero for a PTY.
	Start uint64
}

// GenerationID is the opaque, public name of a Generation.
type GenerationID string

// Exists is false for the zero Generation.
func (g Generation) Exists() bool { return g != Generation{} }

// ID hashes the generation's parts, each after its length.
func (g Generation) ID() GenerationID {
	var data []byte
	for _, part := range [][]byte{
		[]byte(g.Kind), []byte(g.Task), binary.BigEndian.AppendUint32(nil, uint32(g.PID)),
		[]byte(g.CreatedAt), binary.BigEndian.AppendUint64(nil, g.Start),
	} {
		data = append(binary.BigEndian.AppendUint64(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return GenerationID("sha256:" + hex.EncodeToString(sum[:]))
}

// Exit is how a process ended. The zero value is an exit that nobody saw.
type Exit struct {
	Known        bool
	Code, Signal int
}

// Clean reports a known exit with status 0.
func (e Exit) Clean() bool { return e == Exit{Known: true} }

func (e Exit) String() string {
	switch {
	case !e.Known:
		return "ended with an unknown status"
	case e.Signal != 0:
		return fmt.Sprintf("was killed by signal %d", e.Signal)
	}
	return fmt.Sprintf("exited with code %d", e.Code)
}

// Life is what the evidence proves about a task's process.
type Life int

// Only Absent and Dead permit a launch.
const (
	// Unproven evidence is unreadable, contradictory or names a reused PID.
	Unproven Life = iota
	Alive
	// Lingering means that the process has ended but its group has not.
	Lingering
	// Dead means that only the record is left.
	Dead
	Absent
)

func (l Life) String() string {
	return [...]string{"unproven", "alive", "lingering", "dead", "absent"}[l]
}

// Observation is the evidence about one task at one moment.
type Observation struct {
	Life Life
	// Generation is the latest known, even if its record is gone.
	Generation Generation
	Exit       Exit
	// StopAsked means that somebody asked this generation to end.
	StopAsked bool
	// Vanished means that a PTY task's holder ended without recording an exit.
	Vanished bool
	// StaleMetadata means that the session's name or tags lag the declaration.
	StaleMetadata bool
	Sleep         SleepState
	// Owner is the agent that this supervisor's scope launched it for, if any.
	Owner spec.AgentID
	// Reason says what makes it Unproven.
	Reason string
}

// Target is a task with its declaration. Agent and Task are nil once that is gone.
type Target struct {
	ID    spec.RuntimeID
	Agent *spec.Agent
	Task  *spec.Task
}

// Sighting is what a pass saw of a task.
type Sighting struct {
	Target
	Life       Life
	Generation Generation
}

func (Sighting) message() {}

// The steps of a launch. An exec task takes three, so that the record exists
// before the program does; a PTY's holder keeps that order by itself.
type (
	// SpawnGate starts an exec task's process, held back. Answer: Spawned or NotLaunched.
	SpawnGate struct {
		passTask
		Target
	}
	// RecordGate writes the held process's record. Answer: Recorded or NotLaunched.
	RecordGate struct {
		passTask
		Target
	}
	// OpenGate lets it run the program. Answer: Launched or NotLaunched.
	OpenGate struct {
		passTask
		Target
	}
	// StartTerminal starts a PTY task. Answer: Launched or NotLaunched.
	StartTerminal struct {
		passTask
		Target
	}

	// Spawned answers SpawnGate.
	Spawned struct{}
	// Recorded answers RecordGate.
	Recorded struct{}
	// Launched reports a started program. Its exit is already being watched.
	Launched struct{ Generation Generation }
	// NotLaunched reports a launch that started nothing. With Taken, another
	// holder won the name, which is no fault.
	NotLaunched struct {
		Reason string
		Taken  bool
	}
)

// The other steps in a task's life.
type (
	// ClearRecord removes a dead generation's record. Its log is kept as the
	// previous log before a Relaunch, and removed otherwise. Answer: Done.
	ClearRecord struct {
		passTask
		Generation Generation
		Relaunch   bool
	}
	// AskToStop records the stop, then signals the group. Answer: Done.
	AskToStop struct {
		passTask
		Generation Generation
	}
	// WithdrawStop forgets a recorded stop that the task has outlived. Answer: Done.
	WithdrawStop struct {
		passTask
		Generation Generation
	}
	// CheckGone asks whether the whole group has ended, after killing what is
	// left if Kill is set. Answer: Checked.
	CheckGone struct {
		task
		Generation Generation
		Kill       bool
		// Sweep extends that to all that the task has started.
		Sweep bool
	}
	// WatchExit asks for Exited. Asking twice is harmless.
	WatchExit struct{ Generation Generation }
	// ShowPark publishes or withdraws a park for `st2 tasks`. Answer: Done.
	ShowPark struct {
		passTask
		Task   spec.RuntimeID
		Parked bool
	}

	// Checked answers CheckGone.
	Checked struct {
		Generation Generation
		Gone       bool
	}
	// Exited is a hint that can come late, twice or never. Only an
	// Observation is acted on.
	Exited struct{ Generation Generation }
)

func (WatchExit) effect() {}

func (Spawned) message()     {}
func (Recorded) message()    {}
func (Launched) message()    {}
func (NotLaunched) message() {}
func (Checked) message()     {}
func (Exited) message()      {}
