package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const pagerLimit = 30 * time.Second

// PageApart tells the operator from a process of its own. That outlives a
// supervisor which dies meanwhile, and stores the hop, so no successor pages again.
func PageApart(scope scope.Scope, request messages.FileEpisodes) (filed messages.EpisodesFiled) {
	stdin, _ := json.Marshal(request) // Plain data always encodes.
	result, err := runSelf(scope, stdin, "page")
	if err != nil || json.Unmarshal(result.Stdout.Bytes, &filed) != nil {
		return PageHere(scope, request) // The binary may be gone, and a page must not be.
	}
	return filed
}

// PageHere runs on-escalation for the episodes that need it.
func PageHere(scope scope.Scope, request messages.FileEpisodes) messages.EpisodesFiled {
	return Open(bus.Real(), scope).Page(request.Episodes, func(lines []byte) error { return RunPager(scope, request.Command, lines) })
}

// RunPager runs on-escalation in the catalog's folder, as no agent.
func RunPager(scope scope.Scope, command string, lines []byte) error {
	_, err := proc.Helper{
		Argv: []string{"sh", "-c", command}, Dir: scope.Catalog, Stdin: lines, Limit: pagerLimit,
		Env: environ.Overlay(os.Environ(), []string{spec.EnvAgent}, []string{spec.EnvCatalog + "=" + scope.Catalog}),
	}.Run(context.Background())
	return err
}

// Page tells the operator, by handing page the episodes as JSON lines. The hop
// is stored afterwards, so that a full disk cannot silence it.
func (s Store) Page(episodes []messages.Episode, page func(lines []byte) error) messages.EpisodesFiled {
	ctx, cancel := context.WithTimeout(context.Background(), 2*pagerLimit)
	defer cancel()
	// A page under way may be about the same episodes. Without the lock, twice is better than never.
	if unlock, err := s.bus.FS.Lock(ctx, filepath.Join(s.dir, ".page.lock"), fsys.Exclusive); err == nil {
		defer unlock()
	}
	var t tally
	var due []messages.Episode
	var lines []byte
	for _, e := range episodes {
		if e.Count > 0 {
			stored, c, err := s.claim(e, messages.Operator)
			if err == nil && !t.sort(stored, c, nil) {
				continue
			}
			stored.Address = e.Address
			e = stored
		}
		due, lines = append(due, e), append(lines, encode(e)...)
	}
	if len(due) == 0 {
		return t.EpisodesFiled
	}
	err := page(lines)
	if err != nil {
		t.fail(fmt.Errorf("on-escalation: %w", err), due...)
	} else {
		t.Filed = append(t.Filed, due...)
	}
	_ = s.locked(func() error { // The caller remembers what the disk does not.
		for _, paged := range due {
			if e, ok, _ := s.current(paged); ok && (err == nil || !e.Unheard) {
				e.Address = paged.Address
				if e.Unheard = err != nil; err == nil {
					e.Hops = append(e.Hops, messages.Hop{To: messages.Operator, At: s.bus.Now().UTC(), Filed: true})
				}
				_ = s.write(e)
			}
		}
		return nil
	})
	return t.result("the operator")
}
