package mailroom

import (
	"context"
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/messages/bus"
)

// CheckStream says why a mailbox takes no events from a stream, if it does not.
func (r Room) CheckStream(to directory.Mailbox, name spec.StreamName) error {
	if err := r.Declared(to); err != nil {
		return err
	}
	switch a := to.Agent; {
	// An agent's own task runs on its host, whatever name st2 up was given for that.
	case a.Host != r.Scope.Host && a.Source.Path != r.Declaration:
		return fmt.Errorf("cannot emit to %s: it runs on host '%s', so emit there", to.Address, a.Host)
	case a.Stream(name) == nil:
		return fmt.Errorf("cannot emit: %s does not declare stream '%s'", to.Address, name)
	case a.Stream(name).Schedule != nil:
		return fmt.Errorf("cannot emit to '%s' of %s: it is a schedule, which only the clock feeds", name, to.Address)
	case a.Desired.State != spec.Running:
		return fmt.Errorf("cannot emit to %s: it is %s, so its eyes are closed", a.BusIdentity(), a.Desired.State)
	}
	return nil
}

// Emit puts an event in a mailbox that has passed CheckStream.
func (r Room) Emit(ctx context.Context, to directory.Mailbox, m bus.Message, supersede bool) (bus.Emitted, error) {
	m.From = to.Agent.StreamAddress(m.Event.Stream)
	scope := r.Scope
	scope.Host = to.Agent.Host
	e, err := to.Box.Emit(ctx, m, supersede)
	if e.Name != "" {
		delivery.Poke(scope, to.ID)
	}
	if err != nil {
		return e, fmt.Errorf("cannot emit %.80q: %w", m.Event.ID, err)
	}
	if e.New {
		history.Open(r.Bus, scope).Add(e.History(to.Agent, m.Event.Stream))
	}
	return e, nil
}
