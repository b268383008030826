package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	// The first prompt follows the opening of the port by well over lastRedial.
	firstRedial = 20 * time.Millisecond
	lastRedial  = 200 * time.Millisecond
	// patientRetry is the longest wait for a provider that still counts as work.
	patientRetry = 30 * time.Second

	overflow = "ContextOverflowError"
)

// details is what the events that matter may carry.
type details struct {
	request
	Session sessionID `json:"sessionID"`
	Info    message   `json:"info"`
	Status  status    `json:"status"`
	Error   *failure  `json:"error"`
	// A question has an ID, which its answer gives as Request.
	ID      string `json:"id"`
	Request string `json:"requestID"`
	Todos   []struct {
		Content string `json:"content"`
		Status  string `json:"status"`
	} `json:"todos"`
}

// watcher reads the state of the session that was last prompted. Its stream
// has only this process's events, though other agents may share the database.
type watcher struct {
	*driver
	target
	// prompted is when the latest prompt was made. Older ones are announced again.
	prompted int64
	// started is set once there is something to report, and resumed once the
	// prompt of a resumed session has been sent.
	started, resumed bool
	busy             bool
	// asks holds the open dialogs, those of subagents too.
	asks map[string]bus.Ask
	// windows holds the context limit of each model that has replied.
	windows map[model]int
}

// errLost marks a session that cannot be resumed.
var errLost = errors.New("cannot resume the OpenCode session")

func (d *driver) Watch(ctx context.Context) error {
	w := &watcher{driver: d, started: d.start.Prompt == "", asks: map[string]bus.Ask{}, windows: map[model]int{}}
	// The stream also ends when OpenCode reloads its configuration.
	for pause := firstRedial; ; pause = min(2*pause, lastRedial) {
		err := d.api.probe(ctx)
		if err == nil {
			err = d.api.events(ctx, func(e event) error { return w.handle(ctx, e) })
			d.listening.Store(false)
			d.LinkLost()
			d.Logf("the event stream ended: %v", err)
		}
		if errors.Is(err, errOpenPort) || errors.Is(err, errLost) {
			return err
		}
		if !sleep.For(ctx, pause) {
			return nil
		}
	}
}

func (w *watcher) handle(ctx context.Context, e event) error {
	if e.Type == "server.connected" {
		err := w.catchUp(ctx)
		w.listening.Store(err == nil)
		return err
	}
	handle := w.handler(e.Type)
	if handle == nil {
		return nil
	}
	var d details
	if err := json.Unmarshal(e.Properties, &d); err != nil {
		w.Logf("cannot read %s: %v", e.Type, err)
		return nil
	}
	return handle(ctx, d)
}

type handler func(context.Context, details) error

func (w *watcher) handler(event string) handler {
	switch event {
	case "message.updated":
		return w.messageIs
	case "session.status":
		return w.statusIs
	case "session.error":
		return w.errorIs
	case "todo.updated":
		return w.planIs
	case "session.compacted":
		return w.refreshContext
	case "permission.asked":
		return w.asked(bus.AskPermission)
	case "question.asked":
		return w.asked(bus.AskQuestion)
	case "permission.replied", "question.replied", "question.rejected":
		return w.replied
	}
	return nil
}

// catchUp learns what happened while there was no stream.
func (w *watcher) catchUp(ctx context.Context) error {
	if w.start.Resume != "" && !w.resumed {
		return w.resume(ctx)
	}
	clear(w.windows)
	if err := w.listRequests(ctx); err != nil {
		return err
	}
	running, err := get[map[sessionID]status](ctx, w.api, "/session/status")
	if err != nil {
		return err
	}
	w.busy = false
	for session, s := range running {
		if err := w.statusIs(ctx, details{Session: session, Status: s}); err != nil {
			return err
		}
	}
	w.show()
	return nil
}

func (w *watcher) resume(ctx context.Context) error {
	err := w.follow(ctx, sessionID(w.start.Resume))
	if errors.Is(err, errNotFound) {
		return errors.Join(errLost, err)
	}
	if err != nil {
		return err
	}
	if m := declaredModel(w.start); m.ID != "" && (m.ID != w.model.ID || m.Provider != w.model.Provider) {
		w.model = m
	}
	if w.resumed = true; w.start.Prompt == "" {
		w.aim(w.target)
		return w.catchUp(ctx)
	}
	if err := w.api.prompt(ctx, w.target, "", w.start.Prompt); err != nil {
		return errors.Join(errLost, err)
	}
	return nil
}

// follow turns to a session, unless it is a subagent's.
func (w *watcher) follow(ctx context.Context, id sessionID) error {
	s, err := get[session](ctx, w.api, id.path())
	if err != nil || s.Parent != "" {
		return err
	}
	if w.session != "" {
		_ = w.refreshContext(ctx, details{})
	}
	w.target = target{id, s.Agent, model(s.Model)}
	w.aim(w.target)
	w.Remember(string(id))
	w.Retry(messages.HoldNotReady)
	return nil
}

func (w *watcher) messageIs(ctx context.Context, d details) error {
	m := d.Info
	if m.Role == "assistant" {
		if name, ok := m.Parent.notice(); ok {
			w.Received(name, proof(m))
		}
		if w.count(m); d.Session == w.session {
			w.measure(ctx, m)
		}
		switch {
		case m.Finish != "" && m.Error == nil:
			w.Answered()
		case m.Error != nil && m.Error.Name == overflow && d.Session == w.session:
			w.fail(m.Error) // It is put on a message only if compacting is off or has failed.
		}
		return nil
	}
	if m.Time.Created <= w.prompted {
		return nil
	}
	if d.Session != w.session {
		if err := w.follow(ctx, d.Session); err != nil || d.Session != w.session {
			return err
		}
	}
	w.prompted, w.agent, w.model = m.Time.Created, m.Agent, m.Model
	w.aim(w.target)
	return nil
}

func (w *watcher) statusIs(ctx context.Context, d details) error {
	if w.session == "" {
		if err := w.follow(ctx, d.Session); err != nil {
			return err
		}
	}
	if d.Session != w.session {
		return nil
	}
	w.started, w.busy = true, d.Status.Type != "idle"
	if !w.busy {
		w.endRequests(nil) // Esc closes a dialog with no reply.
	}
	if d.Status.Type == "retry" && time.Until(time.UnixMilli(d.Status.Next)) > patientRetry {
		w.Fail(harness.Failure{Kind: retryKind(d.Status.Message), Cause: d.Status.Message, Until: time.UnixMilli(d.Status.Next).Add(patientRetry)}) // It tries first itself.
		return nil
	}
	w.show()
	return nil
}

// retryKind goes by the words, since a retry does not give the HTTP status.
func retryKind(reason string) harness.FailureKind {
	if limited, _ := regexp.MatchString(`(?i)limit|quota|usage|too.many.requests|429`, reason); limited {
		return harness.RateLimited
	}
	return harness.TurnFailed
}

func (w *watcher) show() {
	var ask bus.Ask
	for _, open := range w.asks {
		ask = max(ask, open)
	}
	switch {
	case !w.started:
		// Mail must not overtake the first prompt.
	case ask != "":
		w.Asking(ask)
	case w.busy:
		w.Working()
	default:
		w.Idle()
	}
}

func (w *watcher) errorIs(_ context.Context, d details) error {
	// Esc is no failure, and OpenCode answers an overflow by compacting.
	if d.Error != nil && d.Session == w.session && d.Error.Name != "MessageAbortedError" && d.Error.Name != overflow {
		w.fail(d.Error)
	}
	return nil
}

func (w *watcher) fail(f *failure) {
	kind := harness.KindOfStatus(f.Data.Status)
	if f.Name == "ProviderAuthError" {
		kind = harness.LoggedOut
	}
	w.Fail(harness.Failure{Kind: kind, Cause: cmp.Or(f.Data.Message, f.Name)})
}

func (w *watcher) asked(ask bus.Ask) handler {
	return func(ctx context.Context, d details) error {
		w.openRequest(ctx, ask, d)
		w.show()
		return nil
	}
}

func (w *watcher) replied(_ context.Context, d details) error {
	w.endRequest(d.Request)
	w.show()
	return nil
}

func (w *watcher) planIs(_ context.Context, d details) error {
	if d.Session != w.session {
		return nil
	}
	var steps []harness.PlanStep
	for _, todo := range d.Todos {
		if todo.Status != "cancelled" {
			steps = append(steps, harness.PlanStep{Text: todo.Content, Done: todo.Status == "completed", Active: todo.Status == "in_progress"})
		}
	}
	w.Plan(steps)
	return nil
}

// refreshContext gives a conversation that has lost its past the context as it
// is now. OpenCode reads the file for every request.
func (w *watcher) refreshContext(context.Context, details) error {
	w.Uses(bus.Usage{})
	if _, err := w.WriteFile(contextFile, w.Restore().Text()); err != nil {
		harness.Restored{Err: err}.Report(w.Scope, w.Agent, w.Task)
	}
	return nil
}
