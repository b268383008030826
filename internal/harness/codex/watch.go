package codex

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	// Codex refuses a subscription until a thread's first turn is on disk.
	firstRetry = 10 * time.Millisecond
	lastRetry  = 5 * time.Second
	redialWait = time.Second
)

// watcher reads the state of the conversation that was last opened or used.
// A thread's status reaches every client, but its turns and items only a
// subscriber, so each subscription begins by catching up.
type watcher struct {
	*driver
	target
	status status
	// started is set once a turn has run in this start, and subscribed once the
	// thread's own news arrives.
	started, subscribed bool
	// settled is unset if the end of the running turn may have been missed.
	settled bool
	// others holds the last status of each loaded thread that is not followed.
	others map[threadID]status
	asked  asked
	// born is the last thread that was seen to begin empty.
	born   threadID
	models map[threadID]turnModel
}

func (d *driver) Watch(ctx context.Context) error {
	w := &watcher{driver: d, target: d.aimed(), others: map[threadID]status{}, models: map[threadID]turnModel{}}
	w.forgetRequests()
	for {
		d.deaf.Store(false)
		w.listen(ctx)
		w.forgetRequests()
		d.deaf.Store(true)
		d.LinkLost()
		// The server drops a client that falls behind. Its own end is noticed elsewhere.
		for w.client.close(); !w.redial(ctx); {
			if ctx.Err() != nil {
				return nil
			}
		}
	}
}

func (w *watcher) redial(ctx context.Context) bool {
	if !sleep.For(ctx, redialWait) {
		return false
	}
	c, err := dial(ctx, w.socket)
	if err != nil {
		return false
	}
	w.client, w.subscribed, w.turn = c, false, ""
	clear(w.others)
	w.aim(w.target)
	if t, ok := w.read(ctx, w.thread); ok {
		w.statusIs(t.Status)
	}
	return true
}

func (w *watcher) listen(ctx context.Context) {
	for pause := firstRetry; ; {
		var retry <-chan time.Time
		if w.started && !w.blank && !w.subscribed && !w.subscribe(ctx) {
			retry, pause = time.After(pause), min(2*pause, lastRetry)
		}
		select {
		case <-retry:
		case f, open := <-w.client.news:
			if !open {
				return
			}
			if err := errors.Join(w.followRequests(f), w.handle(ctx, f)); err != nil {
				w.Logf("cannot read %s: %v", f.Method, err)
			}
		}
		if w.subscribed {
			pause = firstRetry
		}
	}
}

func (w *watcher) handle(ctx context.Context, f frame) error {
	switch f.Method {
	case threadStarted:
		return decoded(f, func(n threadNews) {
			if n.Thread.conversation() && n.Thread.ID != w.thread {
				w.follow(n.Thread.ID, true)
				w.statusIs(n.Thread.Status)
			}
		})
	case statusChanged:
		return decoded(f, func(n statusNews) { w.anyStatusIs(ctx, n) })
	case turnStarted, turnCompleted:
		return decoded(f, func(n turnNews) {
			if n.Thread == w.thread {
				w.turnIs(n.Turn)
			}
		})
	case itemCompleted:
		return decoded(f, w.itemIs)
	case planUpdated:
		return decoded(f, w.planIs)
	case usageUpdated:
		// A reading is no reason to refuse a Codex or to stop its mail, so this is outside admission.
		_ = decoded(f, func(n usageNews) { w.usageIs(ctx, n) })
	}
	return nil
}

func decoded[T any](f frame, handle func(T)) error {
	var news T
	err := json.Unmarshal(f.Params, &news)
	if err == nil {
		handle(news)
	}
	return err
}

func (w *watcher) follow(thread threadID, blank bool) {
	if w.thread != "" {
		w.others[w.thread] = w.status
	}
	delete(w.others, thread)
	w.Uses(bus.Usage{})
	w.target, w.subscribed = target{client: w.client, thread: thread, blank: blank}, false
}

// anyStatusIs follows a conversation that a person has resumed, or gone back
// to and used. Neither is announced in any other way.
func (w *watcher) anyStatusIs(ctx context.Context, n statusNews) {
	if n.Thread != w.thread {
		last, known := w.others[n.Thread]
		if w.others[n.Thread] = n.Status; n.Status.Type == statusUnloaded {
			delete(w.others, n.Thread)
			return
		}
		if known && (last.Type == statusActive || n.Status.Type != statusActive) {
			w.show() // A subagent's question stops the agent too.
			return
		}
		if t, ok := w.read(ctx, n.Thread); !ok || !t.conversation() {
			return
		}
		w.follow(n.Thread, false)
	}
	w.statusIs(n.Status)
}

func (w *watcher) read(ctx context.Context, id threadID) (thread, bool) {
	var news threadNews
	err := w.client.call(ctx, threadRead, threadRef{id}, &news)
	return news.Thread, err == nil
}

func (w *watcher) statusIs(s status) {
	if w.status, w.running = s, s.Type == statusActive; w.blank {
		w.born = w.thread
	}
	if w.running {
		w.started, w.blank = true, false
	} else {
		w.turn, w.subscribed = "", w.subscribed && w.settled
	}
	if w.blank {
		w.Remember("") // It cannot be resumed, and the person has left the last one.
	} else {
		w.Remember(string(w.thread) + " " + w.terms.String())
	}
	w.aim(w.target)
	w.show()
}

func (w *watcher) show() {
	flags := w.status.Flags
	for _, other := range w.others {
		flags = slices.Concat(flags, other.Flags)
	}
	switch {
	case w.thread == "" || w.prompted && !w.started:
		// Mail must not overtake the first prompt.
	case slices.Contains(flags, "waitingOnApproval"):
		w.Asking(bus.AskPermission)
	case slices.Contains(flags, "waitingOnUserInput"):
		w.Asking(bus.AskQuestion)
	case w.running:
		w.Working()
	case w.status.Type != statusError:
		// After an error the turn's end follows, and says whether mail must wait.
		w.Idle()
		w.Retry(messages.HoldNotReady)
	}
}

func (w *watcher) subscribe(ctx context.Context) bool {
	ref := threadRef{w.thread}
	var page turnsPage
	err := w.client.call(ctx, threadResume, subscription{ref, true}, nil)
	if err == nil {
		err = w.client.call(ctx, turnsList, latest{ref, 1, "desc"}, &page)
	}
	if err != nil {
		return false
	}
	w.subscribed, w.settled = true, false
	for _, t := range page.Data {
		// A turn that has ended while the thread is running may be an earlier one.
		// If not, the status that says so is on its way.
		if w.settled = !w.running || t.Status == "inProgress"; w.settled {
			w.turnIs(t)
		}
	}
	if id := w.awaitedID(); id != "" {
		if proof, _ := w.find(ctx, w.target, id); proof != "" {
			w.receipt(id, proof)
		}
	}
	return true
}

func (w *watcher) turnIs(t turn) {
	w.turn = ""
	switch t.Status {
	case "inProgress":
		w.turn = t.ID
	case "failed":
		w.Fail(harness.Failure{Kind: t.Error.Info.kind(), Cause: t.Error.Message})
	case "completed":
		w.answered()
	}
	w.aim(w.target)
	if w.status.Type == statusError && w.turn == "" {
		w.Idle()
	}
	w.Retry(messages.HoldNotReady)
}

func (w *watcher) itemIs(n itemNews) {
	switch n.Item.Type {
	case "userMessage":
		w.receipt(n.Item.ClientID, string(itemCompleted)+" "+string(n.Thread))
	case "agentMessage", "reasoning":
		w.answered()
	}
}

func (w *watcher) answered() {
	w.Answered()
	w.confirmContext()
}

func (w *watcher) planIs(n planNews) {
	if n.Thread != w.thread {
		return
	}
	var steps []harness.PlanStep
	for _, s := range n.Plan {
		steps = append(steps, harness.PlanStep{Text: s.Step, Done: s.Status == "completed", Active: s.Status == "inProgress"})
	}
	w.Plan(steps)
}
