package daemon

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// residency is a resident's locks and control socket. They are files, and a lock
// that somebody has deleted keeps nobody out, so no pass opens without them.
type residency struct {
	scope        scope.Scope
	serve        func(context.Context, control.Request) control.Reply
	declarations effects.Declarations
	inPass       atomic.Bool

	mu sync.Mutex
	// locked is the file on which the kernel lock is held.
	locked   os.FileInfo
	releases []func()
	hangUp   func()
}

func (r *residency) take(ctx context.Context) error {
	release, err := takeOver(ctx, r.scope, actors.Resident)
	if err != nil {
		return err
	}
	r.releases = append(r.releases, release)
	if r.locked, err = os.Stat(supervisorLock(r.scope)); err != nil {
		return err
	}
	r.hangUp()
	r.hangUp = func() {}
	hangUp, err := control.Serve(r.scope, r.answer)
	if hangUp != nil {
		r.hangUp = hangUp
	}
	return err
}

// Open implements perform.Declarations.
func (r *residency) Open(ctx context.Context, e messages.OpenPass) (messages.PassOpened, fsys.Unlock, error) {
	if err := r.renew(ctx, e.Full); err != nil {
		return messages.PassOpened{}, nil, fmt.Errorf("cannot replace the supervisor's deleted lock: %w", err)
	}
	r.inPass.Store(true)
	opened, unlock, err := r.declarations.Open(ctx, e)
	if err != nil {
		r.inPass.Store(false)
		return opened, nil, err
	}
	return opened, func() { unlock(); r.inPass.Store(false) }, nil
}

// Review implements effects.Declarations.
func (r *residency) Review(agents []*spec.Agent, c spec.Context, prepared *messages.Prepared) {
	r.declarations.Review(agents, c, prepared)
}

func (r *residency) renew(ctx context.Context, full bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.releases == nil {
		return context.Canceled
	}
	if now, err := os.Stat(supervisorLock(r.scope)); err == nil && os.SameFile(now, r.locked) {
		if full && !ReadHostLock(r.scope).Exists {
			_ = resident(r.scope).Publish() // The kernel lock serves until this works.
		}
		return nil
	}
	if err := catalog.Require(fsys.OS{}, r.scope.Catalog); err != nil {
		return err
	}
	return r.take(ctx)
}

func (r *residency) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hangUp()
	for _, release := range r.releases {
		release()
	}
	r.releases = nil
}
