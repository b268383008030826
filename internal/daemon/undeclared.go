package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/messages"
)

const (
	undeclaredPatience = 15 * time.Second
	undeclaredPoll     = 20 * time.Millisecond
)

// StopUndeclared stops the tasks whose declaration is gone, and no others. A
// resident supervisor keeps running: it is left the stops as requests.
func StopUndeclared(ctx context.Context, o Options) (messages.Report, error) {
	o.Mode, o.Undeclared = actors.Teardown, true
	if _, err := control.Ask(o.Scope, control.Request{Op: control.Status}, control.Prompt); errors.Is(err, control.ErrNoSupervisor) {
		return Once(ctx, o)
	}
	o.DryRun = true
	report, err := Once(ctx, o)
	if err != nil || report.Skipped != "" {
		return report, err
	}
	reader := Reader(o)
	reader.Do(ctx, messages.OpenPass{Full: true})
	left := func() []messages.Observation {
		return slices.DeleteFunc(reader.Do(ctx, messages.Observe{Strays: true}).(messages.Observed).Strays, func(seen messages.Observation) bool {
			return !slices.ContainsFunc(report.Outcomes, func(o messages.Outcome) bool { return o.ID == seen.Generation.Task })
		})
	}
	for _, seen := range left() {
		if err := reader.Records.MarkStop(seen.Generation); err != nil {
			return report, fmt.Errorf("cannot request the stop of %s: %w", seen.Generation.Task, err)
		}
	}
	if _, err := control.Ask(o.Scope, control.Request{Op: control.Audit}, control.Prompt); err != nil {
		return report, err
	}
	for deadline := time.Now().Add(undeclaredPatience); len(left()) > 0; time.Sleep(undeclaredPoll) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return report, errors.New("the supervisor has not stopped them all; `st2 tasks` shows which are left")
		}
	}
	return report, nil
}
