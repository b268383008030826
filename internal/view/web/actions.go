package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/ops/replace"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
)

// order is one submitted form. It names what the operator saw by exact IDs, so
// that a second tap or an old tab cannot reach anything else.
type order struct {
	*server
	form url.Values
	// said is shown to the operator.
	said io.Writer
}

type action func(ctx context.Context, o order) error

func actions() map[string]action {
	return map[string]action{
		"message":   onAgent(sendMessage),
		"interrupt": onAgent(interrupt),
		"replace":   onAgent(replaceTask),
		"unpark":    onAgent(unpark),
		"suspend":   onAgent(declare(spec.Running, spec.Desired{State: spec.Suspended, Reason: "Suspended from st2 web"})),
		"resume":    onAgent(declare(spec.Suspended, spec.Desired{State: spec.Running})),
		"approve":   answer(fleet.Approve, "approved the request of"),
		"deny":      answer(fleet.Deny, "denied the request of"),
		"reply":     answer(fleet.Reply, "replied to"),
		"done":      answer(fleet.Done, "closed the item of"),
	}
}

func (s *server) serveAction(w http.ResponseWriter, r *http.Request, do action) {
	if err := r.ParseForm(); err != nil {
		status := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		http.Error(w, "Cannot read the request: "+err.Error(), status)
		return
	}
	var said strings.Builder
	// A phone that loses its signal must not leave a change half made.
	err := do(context.WithoutCancel(r.Context()), order{s, r.PostForm, &said})
	status := http.StatusOK
	if err != nil {
		fmt.Fprintln(&said, err)
		status = http.StatusConflict
	}
	if _, invalid := errors.AsType[ops.Invalid](err); invalid {
		status = http.StatusBadRequest
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(s.limits.write)) // A stop can outlast the first.
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprint(w, human.Visible(sentence(strings.TrimSpace(said.String()))))
}

type agentAction func(ctx context.Context, o order, a *fleet.Agent) error

func onAgent(do agentAction) action {
	return func(ctx context.Context, o order) error {
		s := fleet.Read(o.Scope, fleet.Query{})
		if a := withID(s, spec.AgentID(o.form.Get("agent"))); a != nil {
			return do(ctx, o, a)
		}
		return errors.Join(errors.New("cannot find that agent any more"), s.Err)
	}
}

func sendMessage(_ context.Context, o order, a *fleet.Agent) error {
	posted, err := o.mail().Ask(ops.Ref{ID: a.ID}, o.form.Get("text"))
	if err == nil {
		fmt.Fprintf(o.said, "sent to %s\n", a.Label())
		view.Warnings(o.said, posted.Warnings)
	}
	return err
}

func interrupt(ctx context.Context, o order, a *fleet.Agent) error {
	result, err := o.mail().Interrupt(ctx, ops.Ref{ID: a.ID})
	if err == nil && result.Interrupted {
		fmt.Fprintf(o.said, "interrupted %s\n", a.Label())
	} else if err == nil {
		fmt.Fprintf(o.said, "no turn of %s was running\n", a.Label())
	}
	return err
}

func replaceTask(ctx context.Context, o order, a *fleet.Agent) error {
	t, seen := running(a), messages.GenerationID(o.form.Get("generation"))
	if seen == "" {
		return ops.Invalid("cannot replace without the generation that was shown")
	} else if t == nil {
		return fmt.Errorf("cannot replace %s: it is not running", a.Label())
	}
	result, err := ops.Replace(ctx, replace.Order{
		Scope: o.Scope, Selectors: []string{string(t.RuntimeID)}, Expect: seen,
		OnProgress: func(int, int) {}, OnWait: func(spec.RuntimeID, string) {},
	})
	if len(result.Refused) > 0 {
		return fmt.Errorf("cannot replace %s: %s", a.Label(), result.Refused[0].Refusal)
	} else if err == nil {
		fmt.Fprintf(o.said, "replaced %s\n", a.Label())
	}
	return err
}

func unpark(_ context.Context, o order, a *fleet.Agent) error {
	tasks := parkedTasks(a)
	if len(tasks) == 0 {
		return fmt.Errorf("cannot unpark %s: it is not parked", a.Label())
	}
	result, err := ops.Unpark(ops.UnparkRequest{Scope: o.Scope, Tasks: tasks})
	if err == nil {
		fmt.Fprintf(o.said, "unparked %s of %s\n", human.Count(len(result.Tasks), "task"), a.Label())
	}
	return err
}

// declare moves an agent from one desired state only, so that an old tab revives no retired agent.
func declare(from spec.DesiredState, to spec.Desired) agentAction {
	return func(ctx context.Context, o order, a *fleet.Agent) error {
		if a.DesiredState != from {
			return fmt.Errorf("nothing was changed: %s is declared %s", a.Label(), a.DesiredState)
		}
		_, err := ops.OpenCatalog(o.Scope, "").SetDesiredState(ctx, ops.StateRequest{Agent: ops.Ref{ID: a.ID}, Desired: to})
		if err == nil {
			fmt.Fprintf(o.said, "declared %s %s\n", a.Label(), to.State)
		}
		return err
	}
}
