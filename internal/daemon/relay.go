package daemon

import (
	"context"
	"errors"
	"strings"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Relay tells somebody of a fault in place of a resident supervisor.
func Relay(ctx context.Context, scope scope.Scope, e messages.Episode) error {
	report, err := Once(ctx, Options{Scope: scope, Plan: actors.Plan{Mode: actors.Relay, Episode: e}})
	if err == nil && len(report.Errors) > 0 {
		err = errors.New(strings.Join(report.Errors, "; "))
	}
	return err
}
