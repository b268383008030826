package pi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// dialog is what OMP says of a tool's approval, a question or a plan review.
type dialog struct {
	// ID is OMP's for an approval or a review, or else the tool call's.
	ID    requests.Key    `json:"id"`
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
	Plan  string          `json:"plan"`
	// Answerable is set if an extension may answer it.
	Answerable bool `json:"answerable"`
}

// openDialog is what the driver keeps of one.
type openDialog struct {
	ask        bus.Ask
	answerable bool
}

// call has the extension call a method of the harness's context, and report what that returns.
type call struct {
	Serial int    `json:"serial"`
	Method string `json:"method"`
	Args   []any  `json:"args"`
}

// outcome is what became of a call.
type outcome struct {
	Serial int `json:"serial"`
	// Refused means that the method returned false.
	Refused bool   `json:"refused"`
	Thrown  string `json:"thrown"`
}

// calls are those that await their outcome.
type calls struct {
	made    int
	waiting map[int]chan outcome
}

func (d *driver) openRequest(e event, ask bus.Ask) {
	var in harness.Input
	r := harness.Request{Key: e.Dialog.key(ask), Ask: ask, Tool: e.Dialog.Tool, Detail: string(e.Dialog.Input)}
	if json.Unmarshal(e.Dialog.Input, &in) == nil {
		r.Detail = in.String()
	}
	var questions harness.Questions
	switch {
	case ask == bus.AskReview && e.Dialog.Answerable:
		r.Detail = harness.PlanReview(e.Dialog.Plan)
	case ask == bus.AskQuestion && json.Unmarshal(in["questions"], &questions) == nil:
		r.Detail = questions.String()
	}
	if link := d.link; e.Dialog.Answerable {
		r.Answer = func(ctx context.Context, a messages.Answer) error { return d.call(ctx, link, e.Dialog.answer(a)) }
	}
	d.dialogs[r.Key] = openDialog{ask, e.Dialog.Answerable}
	d.OpenRequest(r)
	d.show()
}

// key keeps a call's approval apart from the question that the call then asks.
func (g dialog) key(ask bus.Ask) requests.Key { return requests.Key(ask) + " " + g.ID }

func (d *driver) endRequest(e event, ask bus.Ask) {
	delete(d.dialogs, e.Dialog.key(ask))
	d.EndRequest(e.Dialog.key(ask))
	d.show()
}

// endRequests goes with the end of a turn, which only a plan review outlasts.
func (d *driver) endRequests(keep bus.Ask) {
	for key, open := range d.dialogs {
		if open.ask != keep {
			delete(d.dialogs, key)
			d.EndRequest(key)
		}
	}
}

// asking is what the open dialogs ask, if there are any.
func (d *driver) asking() (ask bus.Ask) {
	for _, open := range d.dialogs {
		ask = max(ask, open.ask)
	}
	return ask
}

func (g dialog) answer(a messages.Answer) call {
	type note struct {
		Reason   string `json:"reason,omitempty"`
		Feedback string `json:"feedback,omitempty"`
	}
	switch {
	case a.Decision == messages.Approve:
		return call{Method: "resolveToolApproval", Args: []any{g.ID, "once"}}
	case a.Decision == messages.Deny:
		return call{Method: "resolveToolApproval", Args: []any{g.ID, "deny", note{Reason: harness.Denial(a)}}}
	case harness.AcceptsPlan(a):
		return call{Method: "resolvePlanReview", Args: []any{g.ID, "execute"}}
	}
	return call{Method: "resolvePlanReview", Args: []any{g.ID, "refine", note{Feedback: a.Text}}}
}

func (d *driver) Interrupt(ctx context.Context) error {
	d.mu.Lock()
	// An abort closes no dialog between turns, nor the approval dialog of an older OMP.
	link, stays := d.link, !d.working || slices.Contains(slices.Collect(maps.Values(d.dialogs)), openDialog{bus.AskPermission, false})
	d.mu.Unlock()
	if stays {
		return errors.New("it waits at a dialog that only its terminal can close")
	}
	return d.call(ctx, link, call{Method: "abort", Args: []any{}})
}

// call goes by the link that it is given, since another's IDs may be the same.
func (d *driver) call(ctx context.Context, link *harness.Link, c call) error {
	done := make(chan outcome, 1)
	d.mu.Lock()
	d.calls.made++
	c.Serial, d.calls.waiting[d.calls.made] = d.calls.made, done
	sent := link != nil && link.Encode(order{Call: &c}) == nil
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.calls.waiting, c.Serial)
	}()
	if !sent {
		return errors.New(string(holdUnloaded))
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("cannot tell that %s took it", d.Harness)
	case o := <-done:
		if o.Refused {
			return requests.ErrOver
		} else if o.Thrown != "" {
			return fmt.Errorf("cannot call %s in %s: %s", c.Method, d.Harness, o.Thrown)
		}
		return nil
	}
}

func (d *driver) called(o outcome) {
	if done, ok := d.calls.waiting[o.Serial]; ok {
		delete(d.calls.waiting, o.Serial)
		done <- o
	}
}

// followDialogs gets a tool's start and end only for OMP's ask tool.
func (d *driver) followDialogs(e event) {
	switch e.Name {
	case "tool_approval_requested":
		d.openRequest(e, bus.AskPermission)
	case "tool_approval_resolved":
		d.endRequest(e, bus.AskPermission)
	case "ui_prompt_start", "tool_execution_start":
		d.openRequest(e, bus.AskQuestion)
	case "ui_prompt_end", "tool_execution_end":
		d.endRequest(e, bus.AskQuestion)
	case "plan_review_requested":
		d.openRequest(e, bus.AskReview)
	case "plan_review_resolved":
		d.endRequest(e, bus.AskReview)
	case "called":
		d.called(e.Outcome)
	}
}
