package delivery

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// alarm raises overdue mail as a delivery fault.
type alarm struct {
	scope scope.Scope
	agent spec.AgentID
}

func (a alarm) subject() messages.FaultSubject { return faults.Subject(a.scope, a.agent, "") }

func (a alarm) Raise(e messages.ReportOverdue) error {
	cause := fmt.Sprintf("No mail has reached the agent for %v, and %d message(s) wait. The reason: %s.",
		spec.FormatDuration(e.For.Round(time.Second)), e.Waiting, e.Reason)
	if e.Reason == messages.HoldDraft {
		cause += " A person has left a line half typed in its terminal, and only they should submit or erase it."
	}
	return faults.Report(a.scope, a.subject().Fault(messages.MailHeldKind, fmt.Sprintf("%s (%.80s)", a.agent, e.Reason), cause))
}

func (a alarm) Clear() error { return faults.Resolve(a.scope, a.subject().Key(messages.MailHeldKind)) }
