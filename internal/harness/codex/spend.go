package codex

import (
	"context"

	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/messages/bus"
)

// tokenCount is Codex's. Its input includes what was cached.
type tokenCount struct {
	Total  int   `json:"totalTokens"`
	Input  int64 `json:"inputTokens"`
	Cached int64 `json:"cachedInputTokens"`
	Output int64 `json:"outputTokens"`
}

func (c tokenCount) tokens() usage.Tokens {
	return usage.Tokens{Input: max(c.Input-c.Cached, 0), Cached: c.Cached, Output: c.Output}
}

type usageNews struct {
	threadRef
	Turn  string `json:"turnId"`
	Usage struct {
		// Last is the latest request and its reply, which is what the window holds.
		Last   tokenCount `json:"last"`
		Total  tokenCount `json:"total"`
		Window int        `json:"modelContextWindow"`
	} `json:"tokenUsage"`
}

// usageIs counts every thread of this server, those of subagents too.
func (w *watcher) usageIs(ctx context.Context, n usageNews) {
	if n.Thread == w.thread {
		w.Uses(bus.Usage{Used: n.Usage.Last.Total, Window: n.Usage.Window})
	}
	reading := usage.Reading{Key: string(n.Thread), Model: w.modelOf(ctx, n), Tokens: n.Usage.Total.tokens()}
	if last := n.Usage.Last.tokens(); n.Thread != w.born {
		reading.Step = &last // It may have begun elsewhere, or as a copy of another thread.
	}
	w.Spends(reading)
}

// turnModel is the model of a thread's latest turn.
type turnModel struct {
	turn  string
	Model string `json:"model"`
}

// modelOf asks once a turn, and returns "" if Codex does not say.
func (w *watcher) modelOf(ctx context.Context, n usageNews) string {
	last, known := w.models[n.Thread]
	if !known || last.turn != n.Turn {
		last.turn = n.Turn
		_ = w.client.call(ctx, threadResume, subscription{n.threadRef, true}, &last)
		w.models[n.Thread] = last
	}
	return last.Model
}
