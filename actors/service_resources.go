package actors

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// resourceWatch tells an agent when a file that it is bound to changes. The
// first look at a file only sets its version, and one that fails proves nothing.
type resourceWatch struct {
	ledger *Ledger
	busy   bool
	// next is the look that is owed, and changed the notices.
	next    messages.LookAtBindings
	changed []messages.BoundFile
}

// subscriber is one agent's interest in one file.
type subscriber struct {
	agent, owner  spec.AgentID
	binding, path string
}

func subscriberOf(f messages.BoundFile) subscriber {
	return subscriber{agent: f.Agent.ID, owner: f.Owner.ID, binding: f.Binding.Binding.Name, path: f.Path}
}

func (w *resourceWatch) Step(_ messages.Instant, m messages.Message) (out effects) {
	switch m := m.(type) {
	case messages.PassEnded:
		bound := len(w.ledger.catalog.settings.Profiles)+len(w.ledger.told) > 0
		w.next.Resolve = w.next.Resolve || bound && (m.Full || m.Changed)
	case messages.BindingsTouched:
		if w.next.Paths = append(w.next.Paths, m.Paths...); len(w.next.Paths) >= mostPaths {
			w.next = messages.LookAtBindings{Resolve: true}
		}
	case messages.BindingsSeen:
		w.busy, out = false, w.compare(m)
	case messages.Done:
		f := w.changed[0]
		if w.busy, w.changed = false, w.changed[1:]; m.Err == "" {
			w.ledger.told[subscriberOf(f)] = f.Version
		} else { // The next audit finds the change again.
			out = show(messages.Diagnostics{Warnings: []string{resourceWarning(f, m.Err)}})
		}
	}
	switch {
	case w.busy:
	case len(w.changed) > 0:
		w.busy, out = true, append(out, messages.NoticeResource{File: w.changed[0], Before: w.ledger.told[subscriberOf(w.changed[0])]})
	case w.next.Resolve || len(w.next.Paths) > 0:
		out = append(out, w.next)
		w.busy, w.next = true, messages.LookAtBindings{}
	}
	return out
}

func (w *resourceWatch) compare(m messages.BindingsSeen) effects {
	told := w.ledger.told
	if m.All {
		w.ledger.told = map[subscriber]messages.FileVersion{}
	}
	for _, f := range m.Files {
		version, known := told[subscriberOf(f)]
		switch {
		case f.Err != "":
			m.Warnings = append(m.Warnings, resourceWarning(f, f.Err))
		case !known:
			version, known = f.Version, true
		case version != f.Version:
			w.changed = append(w.changed, f)
		}
		if known {
			w.ledger.told[subscriberOf(f)] = version
		}
	}
	return show(m.Diagnostics)
}

func resourceWarning(f messages.BoundFile, err string) string {
	return fmt.Sprintf("resource '%s' of %s: %s", f.Binding.Binding.Name, f.Owner.BusIdentity(), err)
}
