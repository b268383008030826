package machine

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/messages"
)

// Spend is a driver that starts, and counts one reply of its model.
func (m *Machine) Spend(id spec.AgentID) {
	meter, err := usage.Open(m.busOn(m.outside), m.scope).Meter(id)
	must(err)
	_, err = meter.Add(usage.Reading{Tokens: usage.Tokens{Input: 1000, Output: 100}})
	must(err)
}

// ClearInbox is `st2 inbox done` of every message for the operator.
func (m *Machine) ClearInbox() {
	store := inbox.Open(m.busOn(m.outside), m.scope)
	items, err := store.List(func(messages.Launch) bool { return true })
	must(err)
	for _, item := range items {
		if item.Kind == messages.MessageItem {
			must(store.Finish(item))
		}
	}
}
