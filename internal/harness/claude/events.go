package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/messages/bus"
)

// Event is what Claude Code writes to a hook's standard input.
type Event struct {
	Name         string `json:"hook_event_name"`
	Conversation string `json:"session_id"`
	Transcript   string `json:"transcript_path"`
	// Subagent is set when the event is not the main conversation's.
	Subagent     string          `json:"agent_id"`
	Source       string          `json:"source"`
	Prompt       string          `json:"prompt"`
	Tool         string          `json:"tool_name"`
	ToolInput    json.RawMessage `json:"tool_input"`
	ToolResponse json.RawMessage `json:"tool_response"`
	Notification string          `json:"notification_type"`
	Error        string          `json:"error"`
	LastMessage  string          `json:"last_assistant_message"`
}

// Failure reads a StopFailure event.
func (e Event) Failure() harness.Failure {
	failure := harness.Failure{Kind: harness.TurnFailed, Cause: strings.TrimSpace(cmp.Or(e.Error, "unknown") + "\n" + e.LastMessage)}
	switch e.Error {
	case "rate_limit":
		failure.Kind = harness.RateLimited
	case "authentication_failed", "oauth_org_not_allowed", "billing_error", "verification_required", "account_on_hold", "cloud_credential_error":
		failure.Kind = harness.LoggedOut
	}
	return failure
}

// State is what the event shows the harness to be doing. It is empty if the
// event says nothing about that.
func (e Event) State() (bus.HarnessState, bus.Ask) {
	switch {
	case e.Name == "PermissionRequest" && e.Tool == "AskUserQuestion":
		return bus.HarnessActive, bus.AskQuestion
	case e.Name == "PermissionRequest" && e.Tool == "ExitPlanMode":
		return bus.HarnessActive, bus.AskReview
	case e.Name == "PermissionRequest":
		return bus.HarnessActive, bus.AskPermission
	case e.Subagent != "":
	case e.Name == "UserPromptSubmit", e.Name == "PreToolUse", e.Name == "PostToolUse":
		return bus.HarnessActive, bus.AskNone
	case e.Name == "Stop", e.Notification == "idle_prompt":
		return bus.HarnessIdle, bus.AskNone
	}
	return "", bus.AskNone
}

// StartOutput is the answer of a SessionStart hook that gives the model text.
// Codex takes the same.
func StartOutput(text string) string {
	var out strings.Builder
	out.WriteString(`{"continue":true,"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":`)
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string cannot fail.
	return strings.TrimSuffix(out.String(), "\n") + "}}\n"
}

func (d *driver) ServeHook(ctx context.Context, call harness.Call, link *harness.Link) {
	if call.Hook == hooks.ClaudeMCP {
		d.serveChannel(link)
		return
	}
	var event Event
	if err := link.Decode(&event); err != nil {
		d.Logf("cannot read the input of %s: %v", call.Hook, err)
		return
	}
	if call.Hook == hooks.ClaudeWake {
		d.serveWaker(link)
		return
	}
	if len(call.Args) > 0 {
		event.Name = call.Args[0]
	}
	if event.Name == "PermissionRequest" {
		d.serveRequest(ctx, call, event, link)
		return
	}
	_ = link.Encode(d.answer(call, event))
}

func (d *driver) heard(call harness.Call, event Event) {
	d.pid, d.transcript, d.lastHook = call.Owner, cmp.Or(event.Transcript, d.transcript), time.Now()
	d.confirm()
	d.followStatus()
	if d.release(event.follows) {
		d.enter(bus.HarnessActive, bus.AskNone)
	}
}

func (d *driver) answer(call harness.Call, event Event) harness.Reply {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heard(call, event)
	switch call.Hook {
	case hooks.ClaudeSessionStart:
		return harness.Reply{Stdout: StartOutput(d.sessionStarted(event))}
	case hooks.ClaudeStopFailure:
		d.stopFailed(event)
	case hooks.ClaudeObserve:
		d.observe(event)
		return harness.Reply{Stdout: allowance(event, d.Allowed)}
	default:
		return harness.Reply{Plain: true}
	}
	return harness.Reply{}
}

// sessionStarted returns what the model is told.
func (d *driver) sessionStarted(event Event) string {
	first := !d.started
	d.started = true
	d.measured = mark{}
	d.Uses(bus.Usage{})
	switch {
	case first && d.start.Prompt != "":
		d.promptDue = true
		d.enter(bus.HarnessActive, bus.AskNone)
	case event.Source == "clear":
		d.remember("")
		d.tasks = nil
		d.enter(bus.HarnessIdle, bus.AskNone)
	case event.Source != "compact":
		d.enter(bus.HarnessIdle, bus.AskNone)
	}
	restored := d.start.Restored
	if !first {
		restored = d.Restore()
	}
	const hookOutputLimit = 10000
	switch {
	case restored.Context == "":
	case restored.Context == d.start.Restored.Context:
		return "Your saved context is in the system prompt.\n\n" + restored.Instructions
	case len(restored.Text()) > hookOutputLimit:
		return "Your saved context has changed since this process started, and is too long to show here. " +
			"Read all of it first: `st2 context read`.\n\n" + restored.Instructions
	}
	return restored.Text()
}

func (d *driver) stopFailed(event Event) {
	switch {
	case event.Subagent != "":
	case event.Error == "max_output_tokens":
		d.enter(bus.HarnessIdle, bus.AskNone)
	default:
		d.release(func(*request) bool { return true })
		d.turnSince, d.askSince = time.Time{}, time.Time{}
		d.Fail(event.Failure())
	}
}

func (d *driver) observe(event Event) {
	if event.Name == "PreToolUse" || event.Name == "Stop" {
		d.Answered()
	}
	if state, ask := event.State(); state != "" {
		if d.promptDue {
			d.promptDue = false
			d.Retry(holdPromptDue)
		}
		d.enter(state, ask)
	}
	switch {
	case event.Subagent != "":
	case event.Name == "UserPromptSubmit":
		d.turnSince = time.Now() // An Esc just before this prompt ended another turn.
		d.remember(event.Conversation)
		if name := d.sent.name; name != "" && strings.Contains(event.Prompt, harness.Marker(name)) {
			d.submitted()
		}
	case event.Name == "PostToolUse" && slices.Contains([]string{"TodoWrite", "TaskCreate", "TaskUpdate"}, event.Tool):
		d.updatePlan(event)
	}
}

func (d *driver) enter(state bus.HarnessState, ask bus.Ask) {
	if len(d.requests) > 0 { // A subagent's outlasts the turn that started it.
		state, ask = bus.HarnessActive, d.requests[0].shown.Ask
	}
	d.askSince = time.Time{}
	if state == bus.HarnessIdle {
		d.turnSince = time.Time{}
		d.Idle()
		return
	}
	if d.turnSince.IsZero() {
		d.turnSince = time.Now()
		select {
		case d.turnBegun <- struct{}{}:
		default:
		}
	}
	if ask != bus.AskNone {
		d.askSince = time.Now()
	}
	d.Asking(ask)
}

// task is an entry of Claude Code's to-do list, or a change to one.
type task struct {
	ID      string `json:"taskId"`
	Subject string `json:"subject"`
	Content string `json:"content"`
	Status  string `json:"status"`
}

func (d *driver) updatePlan(event Event) {
	var input struct {
		task
		Todos []task `json:"todos"`
	}
	if json.Unmarshal(event.ToolInput, &input) != nil {
		return
	}
	switch known := slices.IndexFunc(d.tasks, func(t task) bool { return t.ID == input.ID }); {
	case event.Tool == "TodoWrite":
		d.tasks = input.Todos
	case event.Tool == "TaskCreate":
		var response struct{ Task struct{ ID string } }
		_ = json.Unmarshal(event.ToolResponse, &response)
		if !slices.ContainsFunc(d.tasks, func(t task) bool { return t.Status != "completed" }) {
			d.tasks = nil // A new plan.
		}
		d.tasks = append(d.tasks, task{ID: response.Task.ID, Subject: input.Subject})
	case known < 0:
		return
	case input.Status == "deleted":
		d.tasks = slices.Delete(d.tasks, known, known+1)
	default:
		t := &d.tasks[known]
		t.Subject, t.Status = cmp.Or(input.Subject, t.Subject), cmp.Or(input.Status, t.Status)
	}
	var steps []harness.PlanStep
	for _, t := range d.tasks {
		steps = append(steps, harness.PlanStep{Text: cmp.Or(t.Subject, t.Content), Done: t.Status == "completed", Active: t.Status == "in_progress"})
	}
	d.Plan(steps)
}
