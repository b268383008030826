package daemon

import (
	"errors"
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/stuck"
	"github.com/st2/st2/messages"
)

// noticeStuck raises one fault for each agent that has become stuck, and ends
// it once the agent moves. The store is its only memory, so a new supervisor
// repeats none.
func (l *loop) noticeStuck(running []messages.Target, d *messages.Diagnostics) {
	store := faults.Open(l.performer.Bus, l.options.Scope)
	lasting, _ := store.Lasting() // The fault router reports an unreadable one.
	over, explained := map[messages.FaultKey]bool{}, map[spec.AgentID]bool{}
	for _, e := range lasting {
		if !e.Ended && e.Kind == messages.StuckKind {
			over[e.FaultKey] = true
		}
		explained[e.Agent] = explained[e.Agent] || !e.Ended && e.Class == messages.ProviderFault
	}
	var errs []error
	for _, t := range running {
		finding := stuck.Look(l.performer, t)
		// A driver raises the fault of a rate limit itself.
		if finding == nil || finding.Reason == stuck.RateLimited && explained[t.Agent.ID] {
			continue
		}
		if fault := l.stuckFault(t, *finding); over[fault.FaultKey] {
			delete(over, fault.FaultKey)
		} else {
			_, _, err := store.Raise(fault)
			errs = append(errs, err)
		}
	}
	for key := range over {
		errs = append(errs, store.End(key))
	}
	if len(errs) > 0 {
		l.tell(messages.FaultRouterActor, messages.FaultsChanged{})
	}
	if err := errors.Join(errs...); err != nil {
		d.Warnings = append(d.Warnings, "cannot report the stuck agents: "+err.Error())
	}
}

func (l *loop) stuckFault(t messages.Target, f stuck.Finding) messages.Fault {
	return messages.Fault{
		FaultKey: messages.FaultKey{Agent: t.Agent.ID, Task: t.ID, Class: messages.TaskFault, Kind: messages.StuckKind},
		Summary:  fmt.Sprintf("%s: %s is %s", messages.StuckKind, t.Agent.BusIdentity(), f),
		Cause:    fmt.Sprintf("It is alive, but has been %s since %s. Nothing is stopped for that.", f, f.Since.Format(time.RFC3339)),
		Recovery: l.options.WhyCommand(t.ID),
	}
}
