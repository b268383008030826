package daemon

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// tenure is a resident's locks and control socket. They are files, and a lock
// that somebody has deleted keeps nobody out, so no pass opens without them.
type tenure struct {
	scope        scope.Scope
	serve        func(control.Request) control.Reply
	declarations effects.Declarations

	mu sync.Mutex
	// locked is the file on which the kernel lock is held.
	locked   os.FileInfo
	releases []func()
	hangUp   func()
}

func (t *tenure) take(ctx context.Context) error {
	release, err := takeCharge(ctx, t.scope, actors.Resident)
	if err != nil {
		return err
	}
	t.releases = append(t.releases, release)
	if t.locked, err = os.Stat(supervisorLock(t.scope)); err != nil {
		return err
	}
	t.hangUp()
	t.hangUp = func() {}
	hangUp, err := control.Serve(t.scope, t.serve)
	if hangUp != nil {
		t.hangUp = hangUp
	}
	return err
}

// Open implements perform.Declarations.
func (t *tenure) Open(ctx context.Context, e messages.OpenPass) (messages.PassOpened, fsys.Unlock, error) {
	if err := t.renew(ctx, e.Full); err != nil {
		return messages.PassOpened{}, nil, fmt.Errorf("cannot replace the supervisor's deleted lock: %w", err)
	}
	return t.declarations.Open(ctx, e)
}

func (t *tenure) renew(ctx context.Context, full bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.releases == nil {
		return context.Canceled
	}
	if now, err := os.Stat(supervisorLock(t.scope)); err == nil && os.SameFile(now, t.locked) {
		if full && !ReadHostLock(t.scope).Exists {
			_ = resident(t.scope).Publish() // The kernel lock serves until this works.
		}
		return nil
	}
	if err := RequireCatalog(t.scope.Catalog); err != nil {
		return err
	}
	return t.take(ctx)
}

func (t *tenure) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hangUp()
	for _, release := range t.releases {
		release()
	}
	t.releases = nil
}
