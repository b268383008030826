package actors

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const wakeService = "wake"

// mailWatch asks for a pass over each sleeper that gets mail, whoever wrote it.
// The pass reads the inbox itself, so a lost event only waits for the audit.
type mailWatch struct {
	ledger  *Ledger
	inboxes map[string]spec.RuntimeID
	// owed is the next effect. early holds the mail that came while one was in flight.
	owed  messages.WatchSleepers
	busy  bool
	early []string
}

func (w *mailWatch) Step(_ messages.Instant, m messages.Message) (out effects) {
	switch m := m.(type) {
	case messages.PassEnded:
		w.follow(m)
	case messages.MailCame:
		if out = w.call(m.Paths, nil); w.busy {
			w.early = append(w.early, m.Paths...)
		}
	case messages.SleepersWatched:
		if m.Only || w.inboxes == nil {
			w.inboxes = m.Inboxes
		} else {
			maps.Copy(w.inboxes, m.Inboxes)
		}
		out, w.busy, w.early = w.call(w.early, m.Called), false, nil
	}
	if !w.busy && (len(w.owed.Targets) > 0 || w.owed.Only && len(w.inboxes) > 0) {
		out, w.busy, w.owed = append(out, w.owed), true, messages.WatchSleepers{}
	}
	return out
}

func (w *mailWatch) follow(m messages.PassEnded) {
	if m.Full {
		w.owed = messages.WatchSleepers{Only: true}
	}
	for _, s := range m.Seen {
		if (m.Full || m.Changed) && s.Sleeps() && s.Agent.Desired.State == spec.Running {
			w.owed.Targets = append(w.owed.Targets, s.Target)
		}
	}
}

// call leaves out the tasks that run: each stop is followed by a pass.
func (w *mailWatch) call(paths []string, ids []spec.RuntimeID) effects {
	for _, path := range paths {
		ids = append(ids, w.inboxes[filepath.Dir(path)])
	}
	ids = slices.DeleteFunc(slices.Clone(ids), func(id spec.RuntimeID) bool { return id == "" || runs(w.ledger.verdict(id)) })
	if len(ids) == 0 {
		return nil
	}
	return effects{tell(messages.HostActor, messages.Wake{Tasks: ids})}
}
