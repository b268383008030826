package ops

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

const (
	// pageGrace lets `ask --wait` take the reply that it waits for.
	pageGrace = 500 * time.Millisecond
	// pagedBytes bounds the list of the open items that were told.
	pagedBytes = 16 << 20
)

// Page tells on-escalation of this host's new requests and messages. Each new
// item starts a call. One runs, one waits behind it, and the rest leave their items to that one.
func (in Inbox) Page(ctx context.Context) error {
	disk, dir := fsys.OS{}, in.stateDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	leaveQueue, err := disk.Lock(fsys.NoWait(), filepath.Join(dir, "next.lock"), fsys.Exclusive)
	if errors.Is(err, fsys.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	time.Sleep(pageGrace)
	unlock, err := disk.Lock(ctx, filepath.Join(dir, "page.lock"), fsys.Exclusive)
	leaveQueue()
	if err != nil {
		return err
	}
	defer unlock()
	told, err := in.pageNew(ctx, filepath.Join(dir, "paged"))
	if told {
		in.awaitCalm()
	}
	return err
}

func (in Inbox) pageable() []fleet.Item {
	items, _ := in.List() // One that cannot be read hides no other.
	return slices.DeleteFunc(items, func(i fleet.Item) bool { return i.Host != in.scope.Host || i.Stored[0].Fault != "" })
}

func (in Inbox) pageNew(ctx context.Context, record string) (told bool, err error) {
	settings, err := catalog.LoadSettings(fsys.OS{}, in.scope.Catalog)
	if settings.OnEscalation == "" {
		return false, err
	}
	terminals := client.New(catalog.ProcessContext(in.scope.Catalog, settings).PTYRoot)
	earlier, _ := fsys.OS{}.ReadFile(record, pagedBytes) // Twice is better than never.
	paged := map[string]bool{}
	for id := range strings.FieldsSeq(string(earlier)) {
		paged[id] = true
	}
	var lines, open bytes.Buffer
	var due []fleet.Item
	for _, item := range in.pageable() {
		fmt.Fprintln(&open, item.ID)
		if !paged[string(item.ID)] && !attached(ctx, terminals, store.ID(item.Stored[0].Task)) {
			due = append(due, item)
			_ = json.NewEncoder(&lines).Encode(item) // Plain data always encodes.
		}
	}
	if len(due) > 0 {
		if err := faults.RunPager(in.scope, settings.OnEscalation, lines.Bytes()); err != nil {
			history.Open(bus.Real(), in.scope).Add(messages.Event{
				Kind: messages.FaultEvent, Agent: due[0].Agent, Ref: string(due[0].ID), Summary: "cannot tell the operator: on-escalation: " + err.Error(),
			})
			return true, err // The next new item takes these along.
		}
	}
	return len(due) > 0, fsys.Replace(fsys.OS{}, record, open.Bytes(), fsys.Write{Perm: 0o600})
}

func attached(ctx context.Context, terminals client.Client, id store.ID) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	stats, err := terminals.Stats(ctx, id)
	return err == nil && stats.Clients.Attached > 0
}

// awaitCalm holds back the next page while items keep coming, so that a storm is a first page and then digests.
func (in Inbox) awaitCalm() {
	for began := time.Now(); time.Since(began) < actors.FaultDebounce.Max; {
		from := time.Now()
		time.Sleep(actors.FaultDebounce.Quiet)
		if !slices.ContainsFunc(in.pageable(), func(i fleet.Item) bool { return i.Since.After(from) }) {
			return
		}
	}
}
