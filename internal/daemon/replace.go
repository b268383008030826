package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// replacePatience covers a fleet of harnesses that start a few at a time.
const replacePatience = time.Hour

// Replace stops live tasks and launches them from the current declarations,
// through the resident supervisor if there is one. ptyRoot is the root in
// which the caller saw them.
func Replace(ctx context.Context, scope scope.Scope, ptyRoot string, requests []messages.Replace) ([]messages.AnswerReplace, error) {
	op := control.Replace
	if slices.ContainsFunc(requests, func(r messages.Replace) bool { return r.WhenIdle }) {
		op = control.ReplaceIdle
	}
	var reply control.Reply
	asked := make(chan error, 1)
	go func() {
		var err error
		reply, err = control.Ask(scope, control.Request{Op: op, Replace: requests, PTYRoot: ptyRoot}, replacePatience)
		asked <- err
	}()
	var err error
	select {
	case err = <-asked:
	case <-ctx.Done():
		return nil, errors.New("interrupted; the supervisor finishes the replacements that it has been asked for")
	}
	if !errors.Is(err, control.ErrNoSupervisor) {
		return reply.Replaced, err
	}
	var answers []messages.AnswerReplace
	o := Options{Scope: scope, Plan: actors.Plan{Mode: actors.Once, Replace: requests}}
	for _, r := range requests {
		o.Only = append(o.Only, r.Task)
	}
	o.OnReplace = func(a messages.AnswerReplace) { answers = append(answers, a) }
	_, err = Once(ctx, o)
	return answers, err
}
