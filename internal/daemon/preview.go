package daemon

import (
	"context"
	"errors"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Standings asks the resident supervisor's actors about their tasks. The map is nil if none runs.
func Standings(scope scope.Scope, ids []spec.RuntimeID) (map[spec.RuntimeID]control.Standing, error) {
	reply, err := control.Ask(scope, control.Request{Op: control.Status, Tasks: ids}, control.Prompt)
	if errors.Is(err, control.ErrNoSupervisor) {
		return nil, nil
	}
	standings := make(map[spec.RuntimeID]control.Standing, len(reply.Tasks))
	for _, s := range reply.Tasks {
		standings[s.Task] = s
	}
	if err == nil && reply.Blocked != "" {
		err = errors.New("the supervisor can make no pass: " + reply.Blocked)
	}
	return standings, err
}

// Preview says what a pass would do, and changes nothing. Fresh actors have
// spent no budget, so where a resident's are holding a launch back, theirs is the verdict.
func Preview(ctx context.Context, o Options) (messages.Report, error) {
	o.Mode, o.DryRun = actors.Once, true
	report, err := Once(ctx, o)
	var launches []*messages.Outcome
	var ids []spec.RuntimeID
	for i, outcome := range report.Outcomes {
		if outcome.Verdict == messages.Started || outcome.Verdict == messages.Restarted {
			launches, ids = append(launches, &report.Outcomes[i]), append(ids, outcome.ID)
		}
	}
	if err != nil || len(ids) == 0 {
		return report, err
	}
	standings, err := Standings(o.Scope, ids)
	if err != nil {
		report.Warnings = append(report.Warnings, "parks and restart delays may be missing: "+err.Error())
	}
	for _, outcome := range launches {
		own, deciding := standings[outcome.ID], outcome.ID
		if main := outcome.Agent.Task(spec.MainTask); outcome.Task.Derived && main != nil && holdsBack(standings[main.RuntimeID].Verdict) {
			own, deciding = control.Standing{Verdict: messages.Waiting, Reason: "it waits for its agent's task"}, main.RuntimeID
		}
		if holdsBack(standings[deciding].Verdict) {
			outcome.Verdict, outcome.Reason = own.Verdict, own.Reason
		}
	}
	return report, nil
}

func holdsBack(v messages.Verdict) bool {
	return v == messages.Parked || v == messages.Waiting || v == messages.LaunchFailed
}

// PutOff reports a previewed launch that the resident will make later, which no line of a report shows.
func PutOff(o messages.Outcome) bool {
	return holdsBack(o.Verdict) && o.Verdict != messages.Parked && !o.Late
}
