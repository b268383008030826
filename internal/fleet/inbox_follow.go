package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

const (
	// requestRecheck finds a driver that was killed, which changes no file. It runs only while a request is open.
	requestRecheck = 2 * time.Second
	// inboxSettle makes one reading of a burst of changes.
	inboxSettle = 20 * time.Millisecond
)

// FollowInbox passes on the whole inbox, and again each time that it differs,
// until ctx ends or emit fails. What cannot be read is left out, and unread says why.
func FollowInbox(ctx context.Context, s scope.Scope, emit func(items []Item, unread error) error) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot follow the inbox: %w", err)
	}
	defer watcher.Close()
	store, faultsDir := inbox.Open(bus.Real(), s), faults.Open(bus.Real(), s).Dir()
	var last []Item
	var lastUnread error
	for {
		// Each time, since somebody may have deleted a folder.
		if err := errors.Join(store.MakeDir(), os.MkdirAll(faultsDir, 0o700), watcher.Add(store.Dir()), watcher.Add(faultsDir)); err != nil {
			return fmt.Errorf("cannot follow the inbox: %w", err)
		}
		if items, unread := ReadInbox(s); !reflect.DeepEqual(items, last) || fmt.Sprint(unread) != fmt.Sprint(lastUnread) {
			if last, lastUnread, err = items, unread, emit(items, unread); err != nil {
				return err
			}
		}
		var due <-chan time.Time
		if slices.ContainsFunc(last, func(i Item) bool { return i.Stored[0].IsRequest() }) {
			due = time.After(requestRecheck)
		}
		if !awaitChange(ctx, watcher, due) {
			return nil
		}
	}
}

func awaitChange(ctx context.Context, watcher *fsnotify.Watcher, due <-chan time.Time) bool {
	for changed := false; ; changed = true {
		select {
		case <-ctx.Done():
			return false
		case <-due:
			return true
		case <-watcher.Errors: // Events were lost, and the files say which.
		case <-watcher.Events:
		}
		if !changed {
			due = time.After(inboxSettle)
		}
	}
}
