package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	ledgerFile = "opencode-sent.json"
	// One notice is outstanding at a time, so only the last few sends matter.
	ledgerEntries = 16
	// messagesSearched reaches back past those that wait for a turn.
	messagesSearched = 20
	idMark           = "st2"
)

// ledger remembers the ID that each notice was given, so that sending it again
// cannot add it twice. OpenCode's IDs must begin with the time of sending.
type ledger struct {
	Version int    `json:"version"`
	Sent    []sent `json:"sent"`
}

type sent struct {
	Name    bus.Name  `json:"name"`
	Session sessionID `json:"session"`
	ID      messageID `json:"id"`
}

func openLedger(s *harness.Session) (l ledger) {
	data, _ := os.ReadFile(filepath.Join(s.Dir, ledgerFile))
	_ = json.Unmarshal(data, &l) // A new task has none.
	return l
}

func (l ledger) lookUp(name bus.Name, session sessionID) messageID {
	for _, s := range slices.Backward(l.Sent) {
		if s.Name == name && s.Session == session && strings.HasPrefix(string(s.ID), "msg") {
			return s.ID
		}
	}
	return ""
}

// newID has the form of OpenCode's own, and ends with the notice's name.
func newID(now time.Time, name bus.Name) messageID {
	return messageID(fmt.Sprintf("msg_%012x%s%s", now.UnixMilli()<<12&(1<<48-1), idMark, strings.TrimSuffix(string(name), ".md")))
}

// notice returns the name in an ID that newID made.
func (id messageID) notice() (bus.Name, bool) {
	_, name, _ := strings.Cut(string(id), idMark)
	return bus.Name(name + ".md"), bus.IsName(name + ".md")
}

func (d *driver) Send(ctx context.Context, n delivery.Notice) (string, error) {
	to := d.aimed()
	if to.session == "" {
		return "", delivery.Held(messages.HoldNotReady)
	}
	id := d.ledger.lookUp(n.Name, to.session)
	if id == "" || d.Returned(n.Name) { // An ID that has a reply, even a failed one, starts no turn.
		id = newID(time.Now(), n.Name)
		kept := d.ledger.Sent[max(0, len(d.ledger.Sent)-ledgerEntries+1):]
		next := ledger{1, append(slices.Clone(kept), sent{n.Name, to.session, id})}
		encoded, _ := json.Marshal(next)
		if _, err := d.WriteFile(ledgerFile, string(encoded)); err != nil {
			return "", err
		}
		d.ledger = next
	}
	return "", d.api.prompt(ctx, to, id, harness.NoticeText(n))
}

// Find asks whether a turn has taken the notice. That it is stored proves
// nothing: after Esc it stays there unanswered.
func (d *driver) Find(ctx context.Context, n delivery.Notice) (string, error) {
	session := d.aimed().session
	id := d.ledger.lookUp(n.Name, session)
	if id == "" {
		return "", nil
	}
	path := session.path() + "/message"
	notice, err := get[storedMessage](ctx, d.api, path+"/"+string(id))
	if errors.Is(err, errNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	recent, err := get[[]storedMessage](ctx, d.api, fmt.Sprintf("%s?limit=%d", path, messagesSearched))
	for _, m := range slices.Backward(recent) {
		if m.Info.Parent == "" {
			continue
		}
		// A reply was shown its parent and all that came before.
		shown, err := get[storedMessage](ctx, d.api, path+"/"+string(m.Info.Parent))
		if err != nil || shown.Info.Time.Created < notice.Info.Time.Created {
			return "", err
		}
		return proof(m.Info), nil
	}
	return "", err
}

func proof(reply message) string { return "reply " + string(reply.ID) }
