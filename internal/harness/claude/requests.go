package claude

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// request is a PermissionRequest hook that waits beside Claude Code's own dialog.
// Claude Code takes the first of the two answers, and a hook's only for its own call.
type request struct {
	Event
	shown harness.Request
	since time.Time
	link  *harness.Link
	// hidden is set while the hook may be keeping the dialog back, as a background subagent's does.
	hidden bool
}

// decision is what such a hook may print.
type decision struct {
	Behavior string        `json:"behavior"`
	Message  string        `json:"message,omitempty"`
	Input    harness.Input `json:"updatedInput,omitempty"`
}

// serveRequest holds the hook until the request is answered, here or in the terminal.
func (d *driver) serveRequest(ctx context.Context, call harness.Call, event Event, link *harness.Link) {
	r := d.openRequest(call, event, link)
	ctx, hungUp := context.WithCancel(ctx)
	go func() {
		defer hungUp()
		_, _ = io.Copy(io.Discard, link)
	}()
	if event.Subagent != "" && d.AwaitPerson(ctx) && d.leaveToTerminal(r) {
		return
	}
	<-ctx.Done()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.release(func(open *request) bool { return open == r }) {
		// If the dialog outlasts the hook, the status file will say so.
		d.lastHook = time.Now()
		d.enter(bus.HarnessActive, bus.AskNone)
	}
}

func (d *driver) openRequest(call harness.Call, event Event, link *harness.Link) *request {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heard(call, event)
	r := &request{Event: event, since: time.Now(), link: link, hidden: event.Subagent != ""}
	_, r.shown.Ask = event.State()
	r.shown.Key, r.shown.Tool, r.shown.Detail = requests.Key(rand.Text()), r.Tool, r.detail()
	r.shown.Answer = func(_ context.Context, a messages.Answer) error { return d.decide(r, a) }
	d.requests = append(d.requests, r)
	d.OpenRequest(r.shown)
	d.enter(bus.HarnessActive, r.shown.Ask)
	return r
}

// leaveToTerminal lets a hidden request's hook go, so that its dialog opens.
func (d *driver) leaveToTerminal(r *request) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.followStatus(); !r.hidden || !slices.Contains(d.requests, r) {
		return false
	}
	_ = r.link.Close()
	r.hidden, r.since, r.shown.Answer = false, time.Now(), nil
	d.OpenRequest(r.shown)
	return true
}

func (r *request) input() (in harness.Input, questions harness.Questions) {
	_ = json.Unmarshal(r.ToolInput, &in) // Claude Code has checked it against the tool's schema.
	_ = json.Unmarshal(in["questions"], &questions)
	return in, questions
}

func (r *request) detail() string {
	in, questions := r.input()
	switch r.shown.Ask {
	case bus.AskQuestion:
		return questions.String()
	case bus.AskReview:
		return harness.PlanReview(in.Text("plan"))
	default:
		return in.String()
	}
}

func (r *request) decision(a messages.Answer) decision {
	in, questions := r.input()
	switch {
	case a.Decision == messages.Approve:
		return decision{Behavior: "allow"}
	case r.shown.Ask == bus.AskQuestion && len(questions) > 0:
		answers := map[string]string{}
		for i, reply := range questions.Replies(a.Text) {
			answers[questions[i].Text] = reply
		}
		in["answers"], _ = json.Marshal(answers)
		return decision{Behavior: "allow", Input: in}
	case r.shown.Ask == bus.AskReview && harness.AcceptsPlan(a):
		return decision{Behavior: "allow", Input: in}
	}
	return decision{Behavior: "deny", Message: harness.Denial(a)}
}

func (d *driver) decide(r *request, a messages.Answer) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.followStatus()
	decided, _ := json.Marshal(r.decision(a))
	output := fmt.Sprintf(`{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":%s}}`, decided)
	if !slices.Contains(d.requests, r) || r.link.Encode(harness.Reply{Stdout: output + "\n"}) != nil {
		return requests.ErrOver
	}
	r.hidden = false
	return nil
}

// release ends the requests that are over, and reports whether there were any. Their hooks print nothing.
func (d *driver) release(over func(*request) bool) (some bool) {
	d.requests = slices.DeleteFunc(d.requests, func(r *request) bool {
		if !over(r) {
			return false
		}
		some = true
		d.EndRequest(r.shown.Key)
		_ = r.link.Close()
		return true
	})
	return some
}

// followStatus ends the requests whose dialog has closed. Claude Code leaves a
// hook running when the terminal answers first, and only its status file tells.
func (d *driver) followStatus() {
	if len(d.requests) == 0 {
		return
	}
	switch status, written := d.status(); {
	case status == "":
	case status == "waiting":
		if only := d.requests[0]; len(d.requests) == 1 && written.After(only.since) {
			only.hidden = false
		}
	case d.release(func(r *request) bool { return !r.hidden && written.After(r.since) }):
		d.enter(bus.HarnessActive, bus.AskNone)
	}
}

// follows reports whether the event can only come after the request has ended.
func (e Event) follows(r *request) bool {
	switch {
	case e.Name == "SessionStart":
		return e.Source != "compact"
	case e.Subagent != r.Subagent:
		return false
	case e.Name == "PostToolUse":
		return e.Tool == r.Tool && (r.shown.Ask != bus.AskPermission || bytes.Equal(e.ToolInput, r.ToolInput))
	}
	return e.Name == "Stop" || e.Name == "StopFailure"
}
