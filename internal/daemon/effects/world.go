// Package effects carries out the actors' effects. It turns evidence into
// observations and keeps the order of steps that makes a crash harmless, over
// interfaces that the real machine and the simulator both implement.
package effects

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
)

// Process names one process for ever. An empty Boot means the present one.
type Process struct {
	Boot  string
	PID   int
	Start uint64
}

// Group is a session leader's process group, and its systemd scope if Unit is set.
type Group struct {
	Leader Process
	Unit   string
}

// Presence is the kernel's answer about a Process.
type Presence int

// A zombie is Gone.
const (
	Gone Presence = iota
	Present
	// Reused means that its PID now belongs to another process.
	Reused
)

// Kernel is the machine's processes.
type Kernel interface {
	// Spawn starts an exec task's process, held back until its gate opens.
	// exited is called when the process ends.
	Spawn(l spec.Launch, log string, exited func(messages.Exit)) (Gate, error)
	Probe(Process) (Presence, error)
	// Identify finds the process that has a PID now, and when it started.
	Identify(pid int) (p Process, started time.Time, found bool, err error)
	// Remains reports whether any process is left in a group whose leader is Gone.
	Remains(leader Process) (bool, error)
	// Inherits reports whether those processes carry these environment entries.
	Inherits(leader Process, env []string) bool
	// Signal sends the group SIGTERM, or with kill SIGKILL, unless its leader is Reused.
	Signal(leader Process, kill bool) error
	// Members lists the other processes, but for those that the caller knows.
	Members(known func(pid, session int) bool) ([]Member, error)
	// SignalOne is Signal for a single process.
	SignalOne(p Process, kill bool) error
	// Watch calls exited when a process that is not our child ends.
	Watch(p Process, exited func()) error
	// Tail returns the end of a log, and CapLog frees the head of an oversized one.
	Tail(log string) string
	CapLog(log string, writer Process) error
	// LogWriters finds the processes whose output is a log in dir, oldest first.
	LogWriters(dir string) ([]LogWriter, error)
	// Secrets reads the values in these env files.
	Secrets(envFiles []string) (proc.Secrets, error)
}

// Member is a live process, with all that tells whose it is.
type Member struct {
	Process
	Name                   string
	Session, Group, Parent int
	// Piped means that its input is a pipe or socket, and Hook that it is one of st2's hooks.
	Piped, Hook bool
	// Holder is its parent's PID, if that is a holder.
	Holder int
	Mark   proc.Mark
	Stamp  proc.Stamp
	Unit   string
}

// LogWriter is a process whose standard output or error is a task's log.
type LogWriter struct {
	// Log is the file's name in its folder.
	Log string
	// Leader leads its session, and started at Started. If it has gone, only its PID is known.
	Leader  Process
	Started time.Time
	// Env is the environment that the writer was started with.
	Env []string
}

// Gate holds a spawned process back. If its holder dies, the process exits.
type Gate interface {
	Group() Group
	// Open lets it run the program, and fails if that cannot be executed.
	Open() error
	Abandon()
}

// SessionStatus is what a terminal implementation says of a session.
type SessionStatus string

// Any other status is unproven.
const (
	SessionRunning SessionStatus = "running"
	SessionExited  SessionStatus = "exited"
	// SessionVanished means that the holder is gone and recorded no exit.
	SessionVanished SessionStatus = "vanished"
)

// Session is a PTY task as its terminal implementation describes it.
type Session struct {
	ID      spec.RuntimeID
	Status  SessionStatus
	Problem string
	// Holder and Child are as complete as the implementation knows them.
	Holder, Child Process
	// Survivor is some live process of a vanished session whose Child is unknown.
	Survivor  int
	CreatedAt string
	// Token is the implementation's own name for the generation.
	Token string
	// Catalog is the one that launched it, or empty if a person did. Host may be unknown.
	Catalog string
	Host    spec.Host
	// Version is the holder's, if it tells.
	Version string
	Exit    messages.Exit
	// Killed means that the exit followed somebody's request to stop.
	Killed      bool
	DisplayName string
	Tags        map[string]string
}

// Terminals is the sessions of one PTY root.
type Terminals interface {
	// Direct reports whether Get and Watch work. Otherwise all that can be
	// known comes from List.
	Direct() bool
	List() ([]Session, error)
	Get(spec.RuntimeID) (s Session, found bool)
	// Start launches a session, in the scope that Unit named. It fails with
	// ErrTaken if the ID is in use.
	Start(l spec.Launch, unit string) (Session, error)
	// Unit names a new systemd scope for a task, or is "" where there are none.
	Unit(spec.RuntimeID) string
	// Stop asks that generation to end. It need not wait.
	Stop(Session) error
	Remove(Session) error
	Patch(spec.RuntimeID, spec.Presentation) error
	Tail(spec.RuntimeID) string
	Watch(s Session, exited func(messages.Exit))
}

// Workspaces renders agents' workspaces and checks what they depend on.
type Workspaces interface {
	Prepare(fleet *spec.Fleet, agents []*spec.Agent, c spec.Context) messages.Prepared
}

type sentinel string

func (s sentinel) Error() string { return string(s) }

// ErrTaken reports a session ID that another holder has.
const ErrTaken sentinel = "its session ID is already in use"
