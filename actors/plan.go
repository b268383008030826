package actors

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// Mode is the kind of a supervisor run.
type Mode int

// Every mode drives the same actors.
const (
	// Resident runs until it is ended from outside.
	Resident Mode = iota
	// Once makes one pass, and waits for what that pass began.
	Once
	// Teardown is Once with every task wanted stopped.
	Teardown
	// Relay tells somebody of one fault. It touches no task, so it needs no lock.
	Relay
)

// DefaultAudit is the time between full passes.
const DefaultAudit = 30 * time.Second

// Plan is what a run has been asked to do.
type Plan struct {
	Mode    Mode
	Catalog string
	Host    spec.Host
	Audit   time.Duration
	// Only, if set, limits the run to these tasks.
	Only []spec.RuntimeID
	// Leaving widens Only to the tasks that this retired agent has dropped.
	Leaving spec.AgentID
	// Replace lists live tasks to launch afresh.
	Replace []messages.Replace
	// Undeclared makes a Teardown stop only the tasks whose declaration is gone.
	Undeclared bool
	// Shared means that other declarations may run in the same folder, as single-file specs can.
	Shared bool
	// Episode is the fault of a Relay.
	Episode messages.Episode
	// Cores is the default number of harnesses that may start at once.
	Cores int
}

func (p Plan) resident() bool { return p.Mode == Resident }

func (p Plan) subject(agent spec.AgentID, task spec.RuntimeID) messages.FaultSubject {
	return messages.FaultSubject{Catalog: p.Catalog, Host: p.Host, Agent: agent, Task: task}
}

// fault describes a fault of a declared task. what follows its agent's name.
func (p Plan) fault(t messages.Target, kind messages.FaultKind, what, cause string) messages.Fault {
	return p.subject(t.Agent.ID, t.ID).Fault(kind, t.Agent.BusIdentity()+" "+what, cause)
}

// UnparkCommand returns the argv that releases a parked task.
func (p Plan) UnparkCommand(id spec.RuntimeID) []string {
	return p.subject("", id).Recovery(messages.CrashLoopKind)
}

func (p *Plan) newActor(id messages.ActorID, ledger *Ledger) Actor {
	switch id.Role {
	case messages.HostRole:
		return newHost(p, ledger)
	case messages.FaultKeeperRole:
		return &faultKeeper{plan: p, catalog: &ledger.catalog}
	case messages.RouterRole:
		return &router{plan: p, catalog: &ledger.catalog}
	case messages.ServiceRole:
		return services[slices.IndexFunc(services, func(s service) bool { return s.name == id.Name })].start(p, ledger)
	case messages.WatcherRole:
		return newWatcher(id.Name)
	case messages.AgentRole:
		return &agent{plan: p, id: spec.AgentID(id.Name), catalog: &ledger.catalog}
	case messages.TaskRole:
		return &task{plan: p, ledger: ledger, id: spec.RuntimeID(id.Name), account: ledger.open(spec.RuntimeID(id.Name))}
	case messages.InboxRole:
		return newInbox(p, spec.AgentID(id.Name))
	}
	panic("no such role: " + id.Role)
}

// effects shortens the signatures of the steps.
type effects = []messages.Effect

func tell(to messages.ActorID, m messages.Message) messages.Effect {
	return messages.Tell{To: to, Message: m}
}

// complain shows the operator a failure that happened outside a pass.
func complain(err string) messages.Effect {
	return tell(messages.HostActor, messages.Diagnostics{Errors: []string{err}})
}

// alarm is an actor's one pending reminder. Setting it again outdates the last.
type alarm struct {
	at  messages.Instant
	set bool
}

func (a *alarm) setFor(now, at messages.Instant) effects {
	if a.set && a.at == at {
		return nil
	}
	*a = alarm{at: at, set: true}
	return effects{messages.Remind{After: at.Sub(now), Message: messages.Due{At: at}}}
}

// rings reports whether m is the pending reminder, and spends it.
func (a *alarm) rings(m messages.Due) bool {
	if !a.set || a.at != m.At {
		return false
	}
	a.set = false
	return true
}

// longer returns the next pause of a doubling series.
func longer(last, first, most time.Duration) time.Duration {
	return min(max(2*last, first), max(most, first))
}
