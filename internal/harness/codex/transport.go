package codex

import (
	"context"
	"errors"
	"strings"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	clientIDPrefix = "st2-"
	// A notice whose receipt was missed is among the thread's last items.
	itemsPerPage  = 100
	pagesSearched = 10
)

const notReady = delivery.Held(messages.HoldNotReady)

func (d *driver) Send(ctx context.Context, n delivery.Notice) (string, error) {
	id := clientIDPrefix + string(n.Name)
	d.mu.Lock()
	to := d.to
	d.awaited = id
	d.mu.Unlock()
	input := turnInput{threadRef{to.thread}, id, []textInput{{"text", harness.NoticeText(n)}}}
	if !to.running {
		return "", to.client.call(ctx, turnStart, input, nil)
	}
	if to.turn == "" {
		return "", notReady
	}
	err := to.client.call(ctx, turnSteer, steering{input, to.turn}, nil)
	// The turn has just ended, or is a review or a compaction, which takes no input.
	if errors.As(err, new(*refusal)) {
		return "", notReady
	}
	return "", err
}

// Find matters because Codex takes a repeated client ID as a new message.
func (d *driver) Find(ctx context.Context, n delivery.Notice) (string, error) {
	return d.find(ctx, d.aimed(), clientIDPrefix+string(n.Name))
}

func (d *driver) find(ctx context.Context, in target, clientID string) (proof string, err error) {
	if in.blank {
		return "", nil
	}
	query := itemsQuery{latest: latest{threadRef{in.thread}, itemsPerPage, "desc"}}
	for range pagesSearched {
		var page itemsPage
		if err := in.client.call(ctx, itemsList, query, &page); err != nil {
			return "", err
		}
		for _, entry := range page.Data {
			if entry.Item.ClientID == clientID {
				return string(itemsList) + " " + string(in.thread), nil
			}
		}
		if query.Cursor = page.Next; page.Next == "" {
			break
		}
	}
	return "", nil
}

func (d *driver) awaitedID() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.awaited
}

func (d *driver) receipt(clientID, proof string) {
	if name, ok := strings.CutPrefix(clientID, clientIDPrefix); ok && bus.IsName(name) {
		d.Received(bus.Name(name), proof)
	}
}
