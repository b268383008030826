package web

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
)

// shownItems is how many of the most urgent items a page holds.
const shownItems = 50

type inboxView struct {
	Items    []inboxItem
	More     int
	ReadOnly bool
}

type inboxItem struct {
	fleet.Item
	Tone string
	// Verbatim means that its Detail is a command, a diff or output, and not prose.
	Verbatim bool
}

// Offers reports whether the item can be dealt with in that way from here.
func (i inboxItem) Offers(a fleet.Action) bool { return slices.Contains(i.Actions, a) }

func (v *visit) inboxOf(items []fleet.Item) inboxView {
	items, more := first(items, shownItems)
	in := inboxView{More: more, ReadOnly: v.ReadOnly}
	for _, item := range items {
		shown := inboxItem{Item: item, Tone: "asking"}
		switch item.Kind {
		case messages.PermissionItem:
			shown.Verbatim = true // And never cut: all that is approved is shown.
		case messages.FaultItem:
			shown.Tone, shown.Verbatim, shown.Detail = "urgent", true, clip(strings.TrimPrefix(item.Detail, item.Summary+"\n"))
		case messages.MessageItem:
			shown.Tone, shown.Detail = "busy", clip(item.Detail)
		}
		in.Items = append(in.Items, shown)
	}
	return in
}

// answer deals with the item of that ID, which stands for one request and its exact text.
func answer(how fleet.Action, done string) action {
	return func(ctx context.Context, o order) error {
		answered, err := o.inbox.Answer(ctx, messages.ItemID(o.form.Get("item")), how, o.form.Get("text"))
		if err != nil {
			return err
		}
		fmt.Fprintln(o.said, done, answered.Address)
		if answered.Posted != nil {
			view.Warnings(o.said, answered.Warnings)
		}
		return nil
	}
}
