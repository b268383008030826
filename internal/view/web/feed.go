package web

import (
	"context"
	"sync"
	"time"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/sleep"
)

// news is what every page is drawn from.
type news struct {
	fleet *fleet.Snapshot
	items []fleet.Item
	// unread says why items may not be all that waits.
	unread error
}

// feed follows the fleet once for all open pages, and not at all while there is none.
type feed struct {
	scope scope.Scope
	inbox ops.Inbox
	// followers ends soon after the last reader has left.
	followers sync.WaitGroup

	mu      sync.Mutex
	readers map[chan news]bool
	latest  news
	stop    context.CancelFunc
}

func (f *feed) read() news {
	items, unread := f.inbox.List()
	return news{fleet.Read(f.scope, fleet.Query{Mail: true}), items, unread}
}

// subscribe gives the latest news, and more after each change. A slow reader misses all but the last.
func (f *feed) subscribe() (changes <-chan news, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	reader := make(chan news, 1)
	if len(f.readers) == 0 {
		var ctx context.Context
		ctx, f.stop = context.WithCancel(context.Background())
		f.readers = map[chan news]bool{}
		f.followers.Go(func() { f.follow(ctx) })
	} else if f.latest.fleet != nil {
		reader <- f.latest
	}
	f.readers[reader] = true
	return reader, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if delete(f.readers, reader); len(f.readers) == 0 {
			f.stop()
			f.latest = news{}
		}
	}
}

func (f *feed) follow(ctx context.Context) {
	showItems := func(items []fleet.Item, unread error) error {
		return f.publish(ctx, func(n *news) { n.items, n.unread = items, unread })
	}
	readItems := func() { _ = showItems(f.inbox.List()) }
	readItems() // Before the first Snapshot, or a page would lose its inbox for a moment.
	f.followers.Go(func() { persist(ctx, func() error { return f.inbox.Follow(ctx, showItems) }, readItems) })
	// Some events, such as a message to another host, change a page and not the Snapshot.
	redraw := func([]ops.Happening) error { return f.publish(ctx, func(*news) {}) }
	followHistory := func() error { return ops.FollowHistory(ctx, f.scope, ops.HistoryRequest{Since: time.Now()}, redraw) }
	f.followers.Go(func() { persist(ctx, followHistory, func() {}) })
	for s := range fleet.Follow(ctx, f.scope, fleet.Query{Mail: true}) {
		_ = f.publish(ctx, func(n *news) { n.fleet = s }) // The channel closes when ctx ends.
	}
}

// tryAgainAfter is the wait after a watch has been refused, or a holder has not answered.
const tryAgainAfter = 2 * time.Second

// persist calls follow until it ends well, and meanwhile after each failure.
func persist(ctx context.Context, follow func() error, meanwhile func()) {
	for follow() != nil && sleep.For(ctx, tryAgainAfter) {
		meanwhile()
	}
}

func (f *feed) publish(ctx context.Context, change func(*news)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if change(&f.latest); f.latest.fleet != nil {
		for reader := range f.readers {
			offer(reader, f.latest)
		}
	}
	return nil
}

// offer replaces what a channel of one holds. Only one goroutine may offer at a time.
func offer[T any](latest chan T, value T) {
	select {
	case <-latest:
	default:
	}
	latest <- value
}
