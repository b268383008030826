package actors

import (
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/st2/st2/messages"
)

// shell is the one protoactor actor. It feeds messages to its logic and is
// the supervisor strategy of its children.
type shell struct {
	system *System
	id     messages.ActorID
	// ctx and logic are nil until the first message, and logic again once the actor is dismissed.
	ctx      actor.Context
	logic    Actor
	parent   *shell
	children []*shell
	// index is this shell's place among its parent's children.
	index int
}

// Receive implements actor.Actor.
func (sh *shell) Receive(ctx actor.Context) {
	m, ok := ctx.Message().(messages.Message)
	if a, answers := ctx.Message().(answer); answers {
		m, ok = a.message, a.asker == sh.logic
	}
	if !ok || m == nil || sh.logic == nil {
		return
	}
	s := sh.system
	if _, drained := m.(messages.Drained); !drained {
		s.stirred = true
	}
	if request, asks := m.(messages.Replace); asks {
		s.requests = append(s.requests, request)
	}
	if s.Before != nil {
		s.Before(sh.id, m)
	}
	for _, e := range sh.logic.Step(s.world.Now(), m) {
		s.perform(sh, e)
	}
}

// HandleFailure implements actor.SupervisorStrategy. A restart would stop the
// child's whole subtree, so the child resumes with fresh logic instead.
func (sh *shell) HandleFailure(_ *actor.ActorSystem, supervisor actor.Supervisor, pid *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	supervisor.ResumeChildren(pid)
	for _, child := range sh.children {
		if child.ctx != nil && child.ctx.Self().Equal(pid) {
			child.reset(fmt.Sprint(reason))
			return
		}
	}
}

func (sh *shell) reset(reason string) {
	s := sh.system
	sh.logic = s.plan.newActor(sh.id, s.ledger)
	if sh.id == messages.HostActor {
		// Only the host knew the tree, so it builds a new one.
		for len(sh.children) > 0 {
			s.dismiss(sh.children[0])
		}
		for len(s.requests) > 0 {
			s.perform(sh, messages.AnswerReplace{Request: s.requests[0], Refusal: interrupted})
		}
		s.Tell(sh.id, messages.Begin{})
	}
	// The parent reports it, and the host's next pass gives the actor all that it needs.
	m := messages.Panicked{Actor: sh.id, Parent: s.parentOf(sh.id), Reason: reason}
	if m.Parent != messages.HostActor {
		s.Tell(m.Parent, m)
	}
	s.Tell(messages.HostActor, m)
}

func (sh *shell) adopt(child *shell) {
	child.index = len(sh.children)
	sh.children = append(sh.children, child)
}

func (sh *shell) disown(child *shell) {
	last := sh.children[len(sh.children)-1]
	last.index = child.index
	sh.children[child.index] = last
	sh.children = sh.children[:len(sh.children)-1]
}

// retire silences a subtree at once; protoactor stops it in its own time.
func (sh *shell) retire() {
	for _, child := range sh.children {
		child.retire()
	}
	sh.logic, sh.children = nil, nil
	delete(sh.system.directory, sh.id)
}
