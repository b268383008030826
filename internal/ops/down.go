package ops

import (
	"context"

	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/setup/service"
)

// DownRequest stops a host's supervisor and tasks.
type DownRequest struct {
	Place
	// Undeclared stops only the tasks whose declaration is gone, and leaves the supervisor.
	Undeclared bool
}

// Down stops what the request names. Declarations, mail and logs stay.
func Down(ctx context.Context, r DownRequest) (Pass, error) {
	o, specPath, err := r.options(false)
	if err != nil {
		return Pass{}, err
	}
	var warnings []string
	run := daemon.Down
	if r.Undeclared {
		run = daemon.StopUndeclared
	} else if err := service.Stop(ctx, o.Scope); err != nil {
		warnings = append(warnings, err.Error())
	}
	report, err := run(ctx, o)
	report.Warnings = append(warnings, report.Warnings...)
	return newPass(Teardown, o.Scope.Host, specPath, report), err
}
