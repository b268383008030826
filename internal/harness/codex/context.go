package codex

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/claude"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
)

// heldFile has the digest of the thread and the context that it is known to hold.
const heldFile = "codex-context"

const unchanged = "\n\nYour saved context is as you were last given it, above. `st2 context read` prints it."

// ServeHook lets the hooks act as they do with no driver, except that a resumed
// thread is spared a second copy of its context. Codex keeps every copy, and a
// few restarts would fill the model's window.
func (d *driver) ServeHook(_ context.Context, call harness.Call, link *harness.Link) {
	var input struct {
		Thread string `json:"session_id"`
		Source string `json:"source"`
	}
	if link.Decode(&input) != nil {
		return
	}
	reply := harness.Reply{Plain: true}
	switch call.Hook {
	case hooks.CodexPreCompact:
		d.offer("")
	case hooks.CodexSessionStart:
		restored := d.Restore()
		digest := fingerprint(input.Thread + restored.Context)
		held, _ := os.ReadFile(filepath.Join(d.Dir, heldFile))
		switch {
		case restored.Err != nil: // The hook would report it a second time.
			reply = harness.Reply{Stdout: claude.StartOutput(restored.Text())}
		case input.Source == "resume" && restored.Context != "" && string(held) == digest:
			reply = harness.Reply{Stdout: claude.StartOutput(restored.Instructions + unchanged)}
		default:
			d.offer(digest)
		}
		d.mu.Lock()
		d.hooked = true
		d.mu.Unlock()
	}
	_ = link.Encode(reply)
}

// offer forgets what the thread held. What it is given now counts only once
// the model has answered, since a crash before then could lose it.
func (d *driver) offer(digest string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.offered = digest
	_ = fsys.Discard(fsys.OS{}, filepath.Join(d.Dir, heldFile))
}

// confirmContext follows an answer. It reports a model that was asked without its context.
func (d *driver) confirmContext() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.hooked {
		failed := harness.Restored{Err: errors.New("the session-start hook was not run by Codex, or could not reach st2")}
		failed.Report(d.Scope, d.Agent, d.Task)
	}
	if d.offered != "" {
		_, _ = d.WriteFile(heldFile, d.offered) // Without it, the context is only given again.
	}
	d.hooked, d.offered = true, ""
}
