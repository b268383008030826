// Package requests decides what one launch of a harness asks of a person, and
// which answer reaches which request. It runs in the driver, so neither needs a supervisor.
package requests

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/messages"
)

// MaxDetailBytes bounds what is shown. What cannot be shown whole is answered in the terminal.
const MaxDetailBytes = 4 << 20

// Key is the harness's own name for a request. It may use one again.
type Key string

// unnamed is the key of a wait of which the harness has said only that there is one.
const unnamed Key = "\x00"

// Request is what a harness asks.
type Request struct {
	Key          Key
	Kind         messages.ItemKind
	Tool, Detail string
	Native       bool
}

// The reasons for which an answer is refused.
var (
	ErrOver       = errors.New("it has been answered, withdrawn or replaced")
	ErrNoWay      = errors.New("its harness takes the answer only in its terminal")
	ErrPermission = errors.New("it asks for permission: approve or deny it")
	ErrQuestion   = errors.New("it is a question: reply to it")
)

// Book holds the open requests of one launch, oldest first.
type Book struct {
	// blank is what all of its items share.
	blank messages.Item
	open  []entry
}

type entry struct {
	Request
	item messages.Item
}

// NewBook takes the agent, task, host and launch from blank.
func NewBook(blank messages.Item) *Book { return &Book{blank: blank} }

// Items lists what waits.
func (b *Book) Items() []messages.Item {
	items := make([]messages.Item, len(b.open))
	for i, e := range b.open {
		items[i] = e.item
	}
	return items
}

// Has reports whether a request of that key is open.
func (b *Book) Has(key Key) bool {
	return slices.ContainsFunc(b.open, func(e entry) bool { return e.Key == key })
}

// Open adds a request, in place of any other of its key. Repeating it changes nothing.
func (b *Book) Open(now time.Time, r Request) {
	if slices.ContainsFunc(b.open, func(e entry) bool { return e.Request == r }) {
		return
	}
	b.End(r.Key)
	b.End(unnamed)
	b.blank.Serial++
	item := b.blank
	item.Kind, item.Tool, item.Detail, item.Native, item.Since = r.Kind, r.Tool, r.Detail, r.Native, now
	if cut := len(r.Detail) - MaxDetailBytes; cut > 0 {
		item.Detail, item.Native = fmt.Sprintf("%s\n[%d more bytes are not shown]", r.Detail[:MaxDetailBytes], cut), false
	}
	item.Tool, item.Detail = strings.ToValidUTF8(item.Tool, "\ufffd"), strings.ToValidUTF8(item.Detail, "\ufffd")
	item.ID = item.Seal().ID()
	b.open = append(b.open, entry{r, item})
}

// End says that a request was answered in the terminal, or withdrawn.
func (b *Book) End(key Key) {
	b.open = slices.DeleteFunc(b.open, func(e entry) bool { return e.Key == key })
}

// EndAll says that the turn or the launch is over.
func (b *Book) EndAll() { b.open = nil }

// Waits says that the harness waits for a person. That is an item even if it has named no request.
func (b *Book) Waits(now time.Time, kind messages.ItemKind) {
	if len(b.open) == 0 || b.Has(unnamed) {
		b.Open(now, Request{Key: unnamed, Kind: kind})
	}
}

// Works says that the turn goes on. A request that it has named may still be open, as a subagent's is.
func (b *Book) Works() { b.End(unnamed) }

// Take ends the request that an answer is for and returns it, so no answer is used twice.
func (b *Book) Take(a messages.Answer) (Request, error) {
	i := slices.IndexFunc(b.open, func(e entry) bool { return e.item.ID == a.Seal.ID() && e.item.Seal() == a.Seal })
	if i < 0 {
		return Request{}, ErrOver
	}
	e := b.open[i]
	if err := Fits(e.item, a.Decision); err != nil {
		return Request{}, err
	}
	b.End(e.Key)
	return e.Request, nil
}

// Fits says why a request cannot take a decision, if it cannot.
func Fits(item messages.Item, d messages.Decision) error {
	switch {
	case !item.Native:
		return ErrNoWay
	case item.Kind == messages.PermissionItem && d != messages.Approve && d != messages.Deny:
		return ErrPermission
	case item.Kind != messages.PermissionItem && d != messages.Reply:
		return ErrQuestion
	}
	return nil
}
