package messages

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// Role is the kind of an actor.
type Role string

// The roles in the supervisor's tree.
const (
	HostRole        Role = "host"
	FaultKeeperRole Role = "faults"
	RouterRole      Role = "router"
	ServiceRole     Role = "service"
	WatcherRole     Role = "watcher"
	AgentRole       Role = "agent"
	TaskRole        Role = "task"
	InboxRole       Role = "inbox"
)

// ActorID names an actor by what it stands for, wherever it hangs in the tree.
type ActorID struct {
	Role Role
	Name string
}

func (id ActorID) String() string {
	if id.Name == "" {
		return string(id.Role)
	}
	return string(id.Role) + "/" + id.Name
}

// The actors of which there is one.
var (
	HostActor        = ActorID{Role: HostRole}
	FaultKeeperActor = ActorID{Role: FaultKeeperRole}
	RouterActor      = ActorID{Role: RouterRole}
)

// AgentActor names an agent's actor.
func AgentActor(id spec.AgentID) ActorID { return ActorID{AgentRole, string(id)} }

// TaskActor names a task's actor.
func TaskActor(id spec.RuntimeID) ActorID { return ActorID{TaskRole, string(id)} }

// InboxActor names the actor that files faults for an agent, or for the Operator.
func InboxActor(id spec.AgentID) ActorID { return ActorID{InboxRole, string(id)} }

// Work is an effect that is answered by exactly one message to its asker.
type Work interface {
	Effect
	work()
}

// PassWork is Work that keeps the current pass, and its catalog lock, open.
type PassWork interface {
	Work
	passWork()
}

// SerialWork is Work that waits for its actor's last such, even if that was asked before a panic.
type SerialWork interface {
	Work
	serialWork()
}

// task is embedded by Work, passTask by PassWork, and serialTask by SerialWork.
type (
	task       struct{}
	passTask   struct{ task }
	serialTask struct{ task }
)

func (serialTask) serialWork() {}

func (task) effect()       {}
func (task) work()         {}
func (passTask) passWork() {}

// Effects that the actor system performs itself.
type (
	// Tell sends a message. One for an actor that does not exist is dropped.
	Tell struct {
		To      ActorID
		Message Message
	}
	// TellParent sends a message to an actor's parent, or to the host if it has none.
	TellParent struct {
		Of      ActorID
		Message Message
	}
	// Spawn spawns an actor under another, unless it exists.
	Spawn struct{ Actor, Under ActorID }
	// Dismiss stops an actor and everything under it. No task is signalled.
	Dismiss struct{ Actor ActorID }
)

// Remind hands a message back to its asker after a pause. It cannot be
// cancelled, so the message carries whatever shows it to be stale.
type Remind struct {
	After   time.Duration
	Message Message
}

// Messages from the actor system.
type (
	// Begin is the first message of a host, also of one that has panicked.
	Begin struct{}
	// Drained tells the host that no actor has mail and no PassWork is in
	// flight. With Idle, no Work is in flight at all.
	Drained struct{ Idle bool }
	// Panicked tells its parent, and the host, that an actor has lost its state.
	Panicked struct {
		Actor, Parent ActorID
		Reason        string
	}
	// Done answers Work whose only outcome is whether it failed.
	Done struct{ Err string }
	// Due is the reminder that an actor set for that instant.
	Due struct{ At Instant }
)

func (p Panicked) String() string { return fmt.Sprintf("actor %s panicked: %s", p.Actor, p.Reason) }

func (TellParent) effect() {}
func (Tell) effect()       {}
func (Spawn) effect()      {}
func (Dismiss) effect()    {}
func (Remind) effect()     {}

func (Begin) message()    {}
func (Drained) message()  {}
func (Panicked) message() {}
func (Done) message()     {}
func (Due) message()      {}
