package opencode

import (
	"context"

	"github.com/st2/st2/messages/bus"
)

type providers struct {
	Providers []struct {
		ID     string
		Models map[string]struct{ Limit struct{ Context float64 } }
	}
}

// measure reports the context's size after a reply, summed as OpenCode's sidebar does.
func (w *watcher) measure(ctx context.Context, m message) {
	t := m.Tokens
	if t.Output == 0 || m.Agent == "compaction" {
		return // It is still running, or has read the conversation that it replaces.
	}
	window, known := w.windows[w.model]
	if !known {
		list, _ := get[providers](ctx, w.api, "/config/providers") // The tokens are worth having without it.
		for _, p := range list.Providers {
			if p.ID == w.model.Provider {
				window = int(p.Models[w.model.ID].Limit.Context)
			}
		}
		w.windows[w.model] = window
	}
	w.Uses(bus.Usage{Used: int(t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write), Window: window})
}
