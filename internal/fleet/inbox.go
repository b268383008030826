package fleet

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// urgency puts a turn that cannot go on before what is broken, and that before mail.
var urgency = []messages.ItemKind{messages.PermissionItem, messages.QuestionItem, messages.FaultItem, messages.MessageItem}

// ReadInbox lists what waits for a person on every host, most urgent first. With
// an error, it lists what can be read. It reads declarations only for a fault that was stored with no address.
func ReadInbox(s scope.Scope) ([]Item, error) {
	stored, err := inbox.Open(bus.Real(), s).List(inbox.Runs)
	// This host's faults are read at their source.
	stored = slices.DeleteFunc(stored, func(i messages.Item) bool { return i.Fault != "" && i.Host == s.Host })
	episodes, faultsErr := faults.Open(bus.Real(), s).Lasting()
	for _, e := range episodes {
		if e.Closure == "" && e.PassedRoot() {
			stored = append(stored, faults.Item(e, s.Host))
		}
	}
	slices.SortFunc(stored, func(a, b messages.Item) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID)) })
	items := itemsOf(s, stored)
	slices.SortStableFunc(items, func(a, b Item) int { return slices.Index(urgency, a.Kind) - slices.Index(urgency, b.Kind) })
	return items, errors.Join(err, faultsErr)
}

func itemsOf(s scope.Scope, stored []messages.Item) []Item {
	declared := sync.OnceValue(func() *spec.Fleet { return catalog.LoadNames(fsys.OS{}, s.Catalog, s.Host).Fleet })
	asking := map[spec.AgentID]bool{}
	for _, i := range stored {
		asking[i.Agent] = asking[i.Agent] || i.IsRequest()
	}
	items := []Item{}
	loggedOut := map[spec.Host][]messages.Item{}
	for _, i := range stored {
		if i.Fault != "" {
			i = namedFault(i, declared)
		}
		switch {
		case i.Fault == messages.StuckKind && asking[i.Agent]: // The request says more.
		case i.Fault == messages.LoggedOutKind:
			loggedOut[i.Host] = append(loggedOut[i.Host], i)
		default:
			items = append(items, newItem(s, i))
		}
	}
	for _, i := range stored {
		if all := loggedOut[i.Host]; len(all) > 0 && all[0].ID == i.ID {
			items = append(items, loginItem(s, all))
		}
	}
	return items
}

func namedFault(i messages.Item, declared func() *spec.Fleet) messages.Item {
	if i.Address == "" && i.Agent != "" {
		i.Address = spec.Address(i.Agent)
		if a, err := declared().ByID(i.Agent); err == nil {
			i.Address = a.Address
		}
	}
	name := func(id string) string {
		if task, own := strings.CutPrefix(strings.TrimPrefix(id, "--id "), string(i.Agent)); own && i.Agent != "" && i.Address != spec.Address(i.Agent) {
			return string(i.Address) + task
		}
		return id
	}
	i.Subject, i.Detail, i.Recovery = human.ReplaceUUIDs(i.Subject, name), human.ReplaceUUIDs(i.Detail, name), slices.Clone(i.Recovery)
	for at := len(i.Recovery) - 1; at > 0; at-- {
		if word := human.ReplaceUUIDs(i.Recovery[at], name); word != i.Recovery[at] && i.Recovery[at-1] == "--id" {
			i.Recovery = slices.Replace(i.Recovery, at-1, at+1, word)
		} else {
			i.Recovery[at] = word
		}
	}
	return i
}

// loginItem stands for all the agents of a host that are logged out: one login cures them.
func loginItem(s scope.Scope, all []messages.Item) Item {
	var addresses, accounts []string
	for _, i := range all {
		addresses, accounts = append(addresses, string(i.Address)), append(accounts, i.Detail)
	}
	first := all[0]
	first.Subject = "log in on " + string(first.Host) + ": " + human.Count(len(all), "agent") + " logged out: " + strings.Join(addresses, ", ")
	first.Detail = "Log in to the harness, then nudge " + strings.Join(addresses, ", ") + ".\n\n" + strings.Join(accounts, "\n")
	item := newItem(s, first)
	item.Stored = all
	return item
}
