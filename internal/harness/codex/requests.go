package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/coder/websocket/wsjson"

	prompts "github.com/st2/st2/actors/requests"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Codex puts a request to every subscriber, and takes the first answer. These
// methods are outside admission: what cannot be read is left to the terminal.
const (
	commandApproval     method = "item/commandExecution/requestApproval"
	changeApproval      method = "item/fileChange/requestApproval"
	permissionsApproval method = "item/permissions/requestApproval"
	userInput           method = "item/tool/requestUserInput"
	elicitation         method = "mcpServer/elicitation/request"
	requestResolved     method = "serverRequest/resolved"
	itemStarted         method = "item/started"
	turnInterrupt       method = "turn/interrupt"
)

type itemID string

// request is one that Codex has put to this connection.
type request struct {
	frame
	client *client
	// resolved is closed once Codex has an answer from anyone, or has withdrawn it.
	resolved chan struct{}
	params   struct {
		threadRef
		Item        itemID            `json:"itemId"`
		Questions   harness.Questions `json:"questions"`
		Permissions json.RawMessage   `json:"permissions"`
	}
}

// asked is what one connection has been told of requests.
type asked struct {
	open map[prompts.Key]*request
	// diffs holds the file changes under way, since a request only names its item.
	diffs map[itemID]string
}

type changeNews struct {
	Item struct {
		ID      itemID `json:"id"`
		Changes []struct {
			Path string `json:"path"`
			Diff string `json:"diff"`
			Kind struct {
				Type string `json:"type"`
				To   string `json:"move_path"`
			} `json:"kind"`
		} `json:"changes"`
	} `json:"item"`
}

// diff marks the lines of a file that is added or deleted, which Codex gives bare.
func (n changeNews) diff() string {
	var out strings.Builder
	for _, c := range n.Item.Changes {
		fmt.Fprintf(&out, "%s %s\n", c.Kind.Type, strings.TrimSuffix(c.Path+" -> "+c.Kind.To, " -> "))
		out.WriteString(harness.Marked(map[string]string{"add": "+", "delete": "-"}[c.Kind.Type], c.Diff))
	}
	return out.String()
}

func (w *watcher) followRequests(f frame) error {
	switch f.Method {
	case commandApproval, changeApproval, permissionsApproval, userInput, elicitation:
		return w.requestIs(f)
	case requestResolved:
		return decoded(f, func(n struct{ RequestID json.RawMessage }) { w.resolve(prompts.Key(n.RequestID)) })
	case itemStarted, itemCompleted:
		_ = decoded(f, func(n changeNews) { // Other items may have other changes.
			if delete(w.asked.diffs, n.Item.ID); f.Method == itemStarted && n.Item.Changes != nil {
				w.asked.diffs[n.Item.ID] = n.diff()
			}
		})
	}
	return nil
}

func (w *watcher) resolve(key prompts.Key) {
	if r, ok := w.asked.open[key]; ok {
		close(r.resolved)
		delete(w.asked.open, key)
		w.EndRequest(key)
	}
}

// forgetRequests goes with a change of connection. Codex puts those that still wait to a new subscriber.
func (w *watcher) forgetRequests() {
	for key := range w.asked.open {
		w.EndRequest(key)
	}
	w.asked = asked{map[prompts.Key]*request{}, map[itemID]string{}}
}

func (w *watcher) requestIs(f frame) error {
	key, r := prompts.Key(f.ID), &request{frame: f, client: w.client, resolved: make(chan struct{})}
	var in harness.Input
	if err := errors.Join(json.Unmarshal(f.Params, &r.params), json.Unmarshal(f.Params, &in)); err != nil || w.asked.open[key] != nil {
		return err
	}
	// All else is shown, so that nothing which a later Codex adds is approved unseen.
	for _, name := range []string{
		"threadId", "turnId", "itemId", "approvalId", "startedAtMs", "commandActions", "availableDecisions",
		"proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments",
	} {
		delete(in, name)
	}
	shown := harness.Request{Key: key, Ask: bus.AskPermission, Detail: in.String(), Answer: r.answer}
	var whole bool
	switch diff := w.asked.diffs[r.params.Item]; f.Method {
	case commandApproval:
		shown.Tool, whole = "shell", in.Text("command") != "" || in.Text("networkApprovalContext") != ""
	case changeApproval:
		shown.Tool, shown.Detail, whole = "apply_patch", strings.TrimSuffix(diff+shown.Detail, "\n"), diff != ""
	case permissionsApproval:
		shown.Tool, whole = "request_permissions", r.params.Permissions != nil
	case userInput:
		shown.Ask, shown.Detail, whole = bus.AskQuestion, r.params.Questions.String(), len(r.params.Questions) > 0
	default:
		shown.Ask, shown.Tool, shown.Detail = bus.AskQuestion, in.Text("serverName"), cmp.Or(in.Text("message"), shown.Detail)
	}
	if !whole {
		shown.Answer = nil
	}
	w.asked.open[key] = r
	w.OpenRequest(shown)
	return nil
}

// response answers any of the requests.
type response struct {
	Decision    string             `json:"decision,omitempty"`
	Permissions json.RawMessage    `json:"permissions,omitempty"`
	Scope       string             `json:"scope,omitempty"`
	Answers     map[string]replies `json:"answers,omitempty"`
}

type replies struct {
	Answers []string `json:"answers"`
}

func (r *request) response(a messages.Answer) response {
	switch approved := a.Decision == messages.Approve; {
	case r.Method == userInput:
		answers := map[string]replies{}
		for i, reply := range r.params.Questions.Replies(a.Text) {
			answers[r.params.Questions[i].ID] = replies{[]string{reply}}
		}
		return response{Answers: answers}
	case r.Method == permissionsApproval && approved:
		return response{Permissions: r.params.Permissions, Scope: "turn"}
	case r.Method == permissionsApproval:
		return response{Permissions: json.RawMessage("{}")}
	case approved:
		return response{Decision: "accept"}
	}
	return response{Decision: "decline"}
}

func (r *request) answer(ctx context.Context, a messages.Answer) error {
	select {
	case <-r.resolved:
		return prompts.ErrOver
	default:
	}
	result, _ := json.Marshal(r.response(a)) // Its raw parts have been parsed.
	if err := wsjson.Write(ctx, r.client.conn, frame{ID: r.ID, Result: result}); err != nil {
		return fmt.Errorf("cannot reach Codex: %w", err)
	}
	select {
	case <-r.resolved:
	case <-r.client.lost:
		return errDisconnected
	case <-ctx.Done():
		return errors.New("cannot tell that Codex took the answer")
	}
	if a.Decision != messages.Deny || a.Text == "" {
		return nil
	}
	// A refusal has no room for its reason, so that joins the turn as a message.
	reason := turnInput{r.params.threadRef, "denial-" + string(a.Seal.ID()), []textInput{{"text", harness.Denial(a)}}}
	if err := r.client.call(ctx, turnStart, reason, nil); err != nil {
		return fmt.Errorf("it is denied, but the model was not told why: %w", err)
	}
	return nil
}

func (d *driver) Interrupt(ctx context.Context) error {
	to := d.aimed()
	for to.running && to.turn == "" && sleep.For(ctx, firstRetry) { // The turn's ID trails the status.
		to = d.aimed()
	}
	if to.turn == "" {
		return errors.New("its conversation has no turn that st2 can name")
	}
	return to.client.call(ctx, turnInterrupt, struct {
		threadRef
		Turn turnID `json:"turnId"`
	}{threadRef{to.thread}, to.turn}, nil)
}
