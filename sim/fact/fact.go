// Package fact is what really happens on a simulated machine, whatever its
// supervisor believes. Checkers judge facts, and a trace prints them.
package fact

import (
	"fmt"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// Fact is one thing that has happened.
type Fact interface{ String() string }

// Program is one launch of a task, or a bystander that has no Task.
type Program struct {
	Task  spec.RuntimeID
	Agent spec.AgentID
	Kind  spec.TaskKind
	PID   int
}

func (p Program) String() string {
	if p.Task == "" {
		return fmt.Sprintf("the bystander with PID %d", p.PID)
	}
	return fmt.Sprintf("%s (PID %d)", p.Task, p.PID)
}

// Facts about processes.
type (
	// Launched is a program's start. An Unattended one is the work of a person,
	// or of a holder whose supervisor has died.
	Launched struct {
		Program
		Unattended bool
		// Straggler means that it has a child in its group.
		Straggler bool
	}
	// LaunchFailed is a program that could not be executed.
	LaunchFailed struct{ Task spec.RuntimeID }
	// Booted is a harness's first report.
	Booted struct{ Program }
	// Exited is the end of a program's first process. Seen means that its
	// status has reached the running supervisor's process.
	Exited struct {
		Program
		Exit messages.Exit
		Seen bool
	}
	// Emptied is the end of the last process in its group.
	Emptied struct{ Program }
	// Orphaned is the death of a terminal's holder.
	Orphaned struct{ Program }
	// Signalled is a signal from the supervisor.
	Signalled struct {
		Program
		Kill bool
	}
)

func (f Launched) String() string     { return "launched " + f.Program.String() }
func (f LaunchFailed) String() string { return fmt.Sprintf("%s cannot be executed", f.Task) }
func (f Booted) String() string       { return f.Program.String() + " has booted" }
func (f Exited) String() string       { return fmt.Sprint(f.Program, " ", f.Exit) }
func (f Orphaned) String() string     { return fmt.Sprintf("the holder of %s is killed", f.Program) }
func (f Emptied) String() string      { return fmt.Sprintf("the group of %s is empty", f.Program) }

func (f Signalled) String() string {
	if f.Kill {
		return "SIGKILL to " + f.Program.String()
	}
	return "SIGTERM to " + f.Program.String()
}

// Command is the command line of a supervisor's run.
type Command string

// The runs.
const (
	Up             Command = "up"
	UpOnce         Command = "up --once"
	Down           Command = "down"
	DownUndeclared Command = "down --undeclared"
	Replace        Command = "replace"
	Relay          Command = "faults relay"
)

// Facts about the supervisor.
type (
	// Began is the start of a run.
	Began struct{ Command Command }
	// Ended is its end: by itself if Finished, and then Clean if it reported no error.
	Ended struct{ Finished, Clean bool }
	// Said is a line on its standard error.
	Said struct{ Line string }
	// Panicked is a panic that the simulator has planted.
	Panicked struct{ Actor messages.ActorID }
	// Parked is a park that has been published.
	Parked struct{ Task spec.RuntimeID }
	// UnparkAsked is the operator's `st2 unpark`.
	UnparkAsked struct{ Task spec.RuntimeID }
	// ReplaceAsked is the operator's `st2 replace`.
	ReplaceAsked struct{ messages.Replace }
	// ReplaceAnswered is its outcome.
	ReplaceAnswered struct{ messages.AnswerReplace }
)

func (f Began) String() string        { return fmt.Sprintf("st2 %s begins", f.Command) }
func (f Said) String() string         { return "st2 says " + f.Line }
func (f Panicked) String() string     { return fmt.Sprintf("%s panics", f.Actor) }
func (f Parked) String() string       { return fmt.Sprintf("%s is parked", f.Task) }
func (f UnparkAsked) String() string  { return fmt.Sprintf("the operator unparks %s", f.Task) }
func (f ReplaceAsked) String() string { return fmt.Sprintf("the operator replaces %s", f.Task) }

func (f Ended) String() string {
	switch {
	case !f.Finished:
		return "st2 is killed"
	case f.Clean:
		return "st2 exits with 0"
	}
	return "st2 exits with 1"
}

func (f ReplaceAnswered) String() string {
	if f.Refusal != "" {
		return fmt.Sprintf("%s is not replaced: %s", f.Request.Task, f.Refusal)
	}
	return fmt.Sprintf("%s is replaced", f.Request.Task)
}

// Facts about the catalog.
type (
	// Declared is what an agent's file now holds. Agent is nil while the file is
	// missing or half written. A Committed change was made under the lock.
	Declared struct {
		ID        spec.AgentID
		Agent     *Agent
		Committed bool
		// Supervisor is the one that a half-written file may name already.
		Supervisor spec.AgentID
	}
	// Fenced is the coming or going of an interrupted commit's fence.
	Fenced struct{ Standing bool }
)

func (f Declared) String() string {
	how := "saved"
	if f.Committed {
		how = "committed"
	}
	if f.Agent == nil {
		return fmt.Sprintf("the file of %s declares nothing", f.ID)
	}
	return fmt.Sprintf("%s is %s as %s", f.ID, how, f.Agent.State)
}

func (f Fenced) String() string {
	if f.Standing {
		return "a commit is interrupted and leaves its fence"
	}
	return "the fence is gone"
}

// Episode is a fault, as read from the store's file or a page.
type Episode struct {
	ID      messages.EpisodeID `json:"id"`
	Agent   spec.AgentID       `json:"agent"`
	Task    spec.RuntimeID     `json:"task"`
	Kind    messages.FaultKind `json:"kind"`
	Closure messages.Closure   `json:"closure"`
	Ended   bool               `json:"ended"`
}

// Facts about faults and mail.
type (
	// Stored is a new version of an episode's file.
	Stored struct{ Episode }
	// Mailed is a message's arrival in an inbox.
	Mailed struct {
		To            spec.AgentID
		Name, Subject string
		Faults        []messages.EpisodeID
		// Slot is the ID of a schedule's event.
		Slot string
	}
	// Archived is its move to the archive, by its reader or by the supervisor.
	Archived struct {
		Agent   spec.AgentID
		Name    string
		Settled bool
	}
	// Paged is a successful run of on-escalation.
	Paged struct{ Faults []Episode }
)

func (f Stored) String() string {
	return fmt.Sprintf("fault %s is stored: %s of %s, closure %q, ended %t", f.ID, f.Kind, f.Task, f.Closure, f.Ended)
}

func (f Mailed) String() string { return fmt.Sprintf("mail for %s: %s", f.To, f.Subject) }

func (f Archived) String() string {
	if f.Settled {
		return fmt.Sprintf("st2 archives a message of %s", f.Agent)
	}
	return fmt.Sprintf("%s archives a message", f.Agent)
}

func (f Paged) String() string {
	const named = 3
	var parts []string
	for _, e := range f.Faults[:min(len(f.Faults), named)] {
		parts = append(parts, strings.TrimSpace(fmt.Sprint(e.Kind, " ", e.Task)))
	}
	if more := len(f.Faults) - named; more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	return "the operator is paged: " + strings.Join(parts, ", ")
}

// Facts about the machine.
type (
	// Failed is a step of the supervisor's that the disk or the kernel refused.
	Failed struct {
		Step, Why string
		DiskFull  bool
	}
	// ClockStepped is a jump of the wall clock.
	ClockStepped struct{ By time.Duration }
	// PowerCut ends every process and loses what was not synced.
	PowerCut struct{}
	// Unfit is a harness's report that it cannot act, or with Over that it can again.
	Unfit struct {
		Agent spec.AgentID
		Over  bool
	}
	// Remark is anything else that a reader of the trace should know.
	Remark string
)

func (f Failed) String() string       { return fmt.Sprintf("%s fails: %s", f.Step, f.Why) }
func (f ClockStepped) String() string { return fmt.Sprintf("the wall clock steps by %s", f.By) }
func (PowerCut) String() string       { return "the power is cut" }
func (f Remark) String() string       { return string(f) }

func (f Unfit) String() string {
	if f.Over {
		return fmt.Sprintf("%s can act again", f.Agent)
	}
	return fmt.Sprintf("%s is rate-limited", f.Agent)
}
