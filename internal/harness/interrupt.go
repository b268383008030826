package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Interrupter is a Driver whose harness has a native way to end a turn.
type Interrupter interface {
	// Interrupt does what Esc does, and leaves the person's draft alone.
	Interrupt(ctx context.Context) error
}

// Interrupt ends the turn of a task's harness on this host, and reports whether there was one.
func Interrupt(ctx context.Context, s scope.Scope, task spec.RuntimeID) (bool, error) {
	v, err := order{Interrupt: true}.send(ctx, s, task)
	if errors.Is(err, errNoDriver) {
		err = errors.New("it is not running, or was started by an older st2")
	}
	return err == nil && !v.Idle, err
}

func (s *Session) inTurn() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn.State == bus.HarnessActive
}

func (s *Session) interrupt(ctx context.Context) (idle bool, err error) {
	driver, ok := s.driver.(Interrupter)
	switch {
	case !ok:
		return false, fmt.Errorf("%s has no way to end a turn but Esc in its terminal", s.Harness)
	case !s.inTurn():
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	if err := driver.Interrupt(ctx); err != nil {
		if !s.inTurn() { // It ended by itself meanwhile.
			return true, nil
		}
		return false, err
	}
	history.Open(bus.Real(), s.Scope).Add(messages.Event{Kind: messages.AnswerEvent, Agent: s.Agent, Task: s.Task, Summary: "had its turn interrupted"})
	return false, nil
}
