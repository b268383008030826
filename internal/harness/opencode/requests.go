package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// request is what OpenCode says of a permission or a question. Its IDs never repeat.
type request struct {
	Permission string          `json:"permission"`
	Patterns   json.RawMessage `json:"patterns"`
	Metadata   harness.Input   `json:"metadata"`
	Tool       struct {
		Message messageID `json:"messageID"`
		Call    string    `json:"callID"`
	} `json:"tool"`
	Questions harness.Questions `json:"questions"`
}

func (w *watcher) openRequest(ctx context.Context, ask bus.Ask, d details) {
	w.asks[d.ID] = ask
	r := harness.Request{Key: requests.Key(d.ID), Ask: ask, Tool: d.Permission, Detail: d.Questions.String()}
	path, whole := "/question/", len(d.Questions) > 0
	if ask == bus.AskPermission {
		path = "/permission/"
		r.Detail, whole = w.subject(ctx, d)
	}
	if whole {
		r.Answer = func(ctx context.Context, a messages.Answer) error {
			err := w.api.post(ctx, path+url.PathEscape(d.ID)+"/reply", d.reply(a))
			if errors.Is(err, errNotFound) {
				return requests.ErrOver
			}
			return err
		}
	}
	w.OpenRequest(r)
}

// subject is what a permission is for. Only an edit has all of that in the request.
func (w *watcher) subject(ctx context.Context, d details) (text string, whole bool) {
	in := harness.Input{}
	if whole = d.Metadata["diff"] != nil || d.Tool.Message == ""; !whole {
		var arguments harness.Input
		arguments, whole = w.arguments(ctx, d)
		maps.Copy(in, arguments)
	}
	maps.Copy(in, d.Metadata)
	if in["diff"] != nil {
		delete(in, "files") // The diff again, file by file.
	} else if d.Permission != "bash" || in["command"] == nil {
		in["patterns"] = d.Patterns
	}
	return in.String(), whole
}

// arguments reads those of the call that asks. OpenCode may store them after it has asked, and on a busy machine much later.
func (w *watcher) arguments(ctx context.Context, d details) (in harness.Input, found bool) {
	type stored struct {
		Parts []struct {
			Call  string `json:"callID"`
			State struct {
				Status string
				Input  harness.Input
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	for {
		m, err := get[stored](ctx, w.api, d.Session.path()+"/message/"+string(d.Tool.Message))
		for _, part := range m.Parts {
			if part.Call == d.Tool.Call && part.State.Status != "pending" {
				return part.State.Input, true
			}
		}
		if err != nil || !sleep.For(ctx, firstRedial) {
			w.Logf("cannot read the arguments of %s: %v", d.Tool.Call, cmp.Or(err, ctx.Err()))
			return nil, false
		}
	}
}

type reply struct {
	Reply   string     `json:"reply,omitempty"`
	Message string     `json:"message,omitempty"`
	Answers [][]string `json:"answers,omitempty"`
}

func (r request) reply(a messages.Answer) (out reply) {
	switch a.Decision {
	case messages.Approve:
		out.Reply = "once"
	case messages.Deny: // With no message, the turn would end.
		out.Reply, out.Message = "reject", harness.Denial(a)
	default:
		for _, text := range r.Questions.Replies(a.Text) {
			out.Answers = append(out.Answers, []string{text})
		}
	}
	return out
}

// endRequests ends all but those to keep.
func (w *watcher) endRequests(keep map[string]bool) {
	for id := range w.asks {
		if !keep[id] {
			w.endRequest(id)
		}
	}
}

func (w *watcher) endRequest(id string) {
	delete(w.asks, id)
	w.EndRequest(requests.Key(id))
}

// listRequests learns which dialogs are open. One that was known keeps its item.
func (w *watcher) listRequests(ctx context.Context) error {
	listed := map[string]bool{}
	for path, ask := range map[string]bus.Ask{"/permission": bus.AskPermission, "/question": bus.AskQuestion} {
		open, err := get[[]details](ctx, w.api, path)
		if err != nil {
			return err
		}
		for _, d := range open {
			listed[d.ID] = true
			w.openRequest(ctx, ask, d)
		}
	}
	w.endRequests(listed)
	return nil
}

// Interrupt first dismisses the dialogs, which an abort would leave on the screen.
func (d *driver) Interrupt(ctx context.Context) error {
	for path, action := range map[string]string{"/permission": "/reply", "/question": "/reject"} {
		open, err := get[[]details](ctx, d.api, path)
		if err != nil {
			return err
		}
		for _, dialog := range open {
			_ = d.api.post(ctx, path+"/"+url.PathEscape(dialog.ID)+action, reply{Reply: "reject"}) // One rejection can end several.
		}
	}
	return d.api.post(ctx, d.aimed().session.path()+"/abort", struct{}{})
}
