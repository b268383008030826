package fleet

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/messages"
)

// Action is a way to deal with an item, named as its subcommand of `st2 inbox` is.
type Action string

// The actions.
const (
	Approve        = Action(messages.Approve)
	Deny           = Action(messages.Deny)
	Reply          = Action(messages.Reply)
	Done    Action = "done"
)

// Item is one thing that waits for a person. Its text is safe to show: hidden
// characters are spelled out, and a Summary that is cut says so.
type Item struct {
	ID      messages.ItemID   `json:"id"`
	Kind    messages.ItemKind `json:"kind"`
	Agent   spec.AgentID      `json:"agent"`
	Address spec.Address      `json:"address"`
	Host    spec.Host         `json:"host"`
	Summary string            `json:"summary"`
	Since   time.Time         `json:"since"`
	Tool    string            `json:"tool,omitempty"`
	// Detail is the whole command, diff, question, body or account.
	Detail string `json:"detail"`
	// Actions are those that work from this host, and How says what to type.
	Actions []Action `json:"actions"`
	How     string   `json:"how"`
	// Stored is what it stands for: one item, or the faults of a logged-out host.
	Stored []messages.Item `json:"-"`
}

func newItem(s scope.Scope, i messages.Item) Item {
	if i.Kind == messages.MessageItem {
		i.Detail = strings.ReplaceAll(i.Detail, "\r\n", "\n")
	}
	item := Item{
		ID: i.ID, Kind: messages.ItemKind(oneLine(i.Kind)), Agent: spec.AgentID(oneLine(i.Agent)), Address: spec.Address(oneLine(i.Address)),
		Host: spec.Host(oneLine(i.Host)), Summary: summary(i), Since: i.Since.UTC().Truncate(time.Millisecond),
		Tool: oneLine(i.Tool), Detail: human.Visible(i.Detail), Actions: []Action{}, Stored: []messages.Item{i},
	}
	actions, how := ways(i)
	if i.Host == s.Host || i.Kind == messages.MessageItem {
		item.Actions = append(item.Actions, actions...)
	} else {
		how = fmt.Sprintf("on the host %s, as over ssh: %s", i.Host, how)
	}
	item.How = oneLine(how)
	return item
}

func ways(i messages.Item) ([]Action, string) {
	attach := shellword.Join([]string{"st2", "attach", string(i.Address)})
	switch {
	case i.Kind == messages.MessageItem && i.Agent != "": // The end of a job that nobody held has no sender.
		return []Action{Reply, Done}, fmt.Sprintf("st2 inbox reply %s -m TEXT, or st2 inbox done %[1]s", i.ID)
	case !i.IsRequest() && i.Kind == messages.QuestionItem:
		return []Action{Done}, fmt.Sprintf("%s, or st2 inbox done %s", attach, i.ID)
	case !i.IsRequest() && len(i.Recovery) > 0:
		return []Action{Done}, fmt.Sprintf("%s, or st2 inbox done %s", shellword.Join(i.Recovery), i.ID)
	case !i.IsRequest():
		return []Action{Done}, fmt.Sprintf("st2 inbox done %s", i.ID)
	case !i.Native:
		return nil, attach
	case i.Kind == messages.PermissionItem:
		return []Action{Approve, Deny}, fmt.Sprintf("st2 inbox approve %s, or st2 inbox deny %[1]s", i.ID)
	}
	return []Action{Reply}, fmt.Sprintf("st2 inbox reply %s -m TEXT", i.ID)
}

var lineBreaks = strings.NewReplacer("\n", "<U+000A>", "\t", "<U+0009>")

func oneLine[T ~string](text T) string { return lineBreaks.Replace(human.Visible(string(text))) }

func summary(i messages.Item) string {
	const mostRunes = 200
	line, rest, _ := strings.Cut(strings.Trim(cmp.Or(i.Subject, i.Detail), "\n"), "\n")
	switch {
	case !i.IsRequest():
		rest = "" // Nobody takes a message's first line for all of it.
	case line == "" && i.Tool == "":
		line = "waits at a prompt in its terminal"
	case i.Tool != "":
		line = strings.TrimSuffix(i.Tool+": "+line, ": ")
	}
	shown := fmt.Sprintf("%.*s", mostRunes, line)
	if more := len(line) - len(shown) + len(rest); more > 0 {
		return fmt.Sprintf("%s [+%s]", oneLine(shown), human.Count(more, "byte"))
	}
	return oneLine(shown)
}
