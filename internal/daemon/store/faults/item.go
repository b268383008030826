package faults

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/messages"
)

// Item is an episode as the operator's inbox has it.
func Item(e messages.Episode, host spec.Host) messages.Item {
	kind := messages.FaultItem
	if e.AtPrompt || e.Kind == messages.NotReadyKind { // As a rule the latter is a login or trust dialog.
		kind = messages.QuestionItem
	}
	return messages.Item{
		ID: messages.ItemID(e.ID), Kind: kind, Agent: e.Agent, Address: e.Address, Host: host, Task: e.Task, Since: e.RaisedAt,
		Subject: e.Summary, Detail: Describe(e), Fault: e.Kind, Recovery: e.Recovery,
	}
}

// share shows the other hosts of a synced catalog what waits for the operator here.
func (s Store) share(e messages.Episode) {
	switch {
	case !e.PassedRoot() || !hosts.Open(s.bus.FS, s.catalog).Synced():
	case e.Closure == "":
		_ = s.inbox.Put(Item(e, s.host)) // This host lists it either way.
	default:
		_ = s.inbox.Remove(messages.ItemID(e.ID))
	}
}
