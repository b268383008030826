package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/ptyd/store"
)

const (
	recentEvents = 50
	followEvery  = 50 * time.Millisecond
)

type eventsCmd struct {
	JSON    bool            `name:"json" help:"Print lines of JSON."`
	Recent  bool            `xor:"mode" help:"Print the last 50 events and end."`
	Wait    store.EventType `xor:"mode" placeholder:"TYPE" help:"Print the next event of this type and end."`
	Timeout seconds         `short:"t" placeholder:"SECONDS" help:"Give up after this long."`
	All     bool            `help:"Take the events of every session."`
	Ref     string          `arg:"" optional:"" help:"A session's id or display name."`
}

func (*eventsCmd) Help() string {
	return "In JSON each event is a line with `session`, `type`, `ts` and the keys of its type.\n\nExample: pty events --wait session_exit -t 60 web"
}

// logged is an event with the line that it came from, which may say more.
type logged struct {
	store.Event
	line []byte
}

func (c *eventsCmd) Run(g *globals) error {
	if c.All == (c.Ref != "") {
		return errors.New("cannot show events: name one session, or use --all")
	}
	root, logs := g.client().Root, map[store.ID]*store.Follower{}
	if !c.All {
		s, err := g.client().Resolve(c.Ref)
		if err != nil {
			return err
		}
		logs[s.ID] = root.Follow(s.ID)
	}
	past, err := c.next(root, logs)
	if c.Recent || err != nil {
		c.print(past[max(len(past)-recentEvents, 0):])
		return err
	}
	ctx, cancel := c.Timeout.limit()
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(followEvery) {
		events, err := c.next(root, logs)
		if err != nil {
			return err
		}
		if c.Wait == "" {
			c.print(events)
		} else if i := slices.IndexFunc(events, func(e logged) bool { return e.Type == c.Wait }); i >= 0 {
			c.print(events[i : i+1])
			return nil
		}
	}
	return fmt.Errorf("cannot wait any longer for %s: timed out after %v", cmp.Or(c.Wait, "events"), c.Timeout.duration())
}

// next returns the new events of all logs, in order of time.
func (c *eventsCmd) next(root store.Root, logs map[store.ID]*store.Follower) (events []logged, err error) {
	var ids []store.ID
	if c.All {
		ids, err = root.IDs()
	}
	for _, id := range ids {
		if logs[id] == nil {
			logs[id] = root.Follow(id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(logs)) {
		for _, line := range logs[id].Next() {
			if e := (logged{line: line}); json.Unmarshal(line, &e.Event) == nil {
				events = append(events, e)
			}
		}
	}
	if c.All {
		slices.SortStableFunc(events, func(a, b logged) int { return strings.Compare(a.Time, b.Time) })
	}
	return events, err
}

func (c *eventsCmd) print(events []logged) {
	var out strings.Builder
	for _, e := range events {
		if c.JSON {
			out.Write(e.line)
			continue
		}
		var details map[string]json.RawMessage
		_ = json.Unmarshal(e.line, &details) // It has been read once already.
		text := fmt.Sprintf("[%s] %s: %s", e.Time, e.Session, e.Type)
		for _, key := range slices.Sorted(maps.Keys(details)) {
			if key != "ts" && key != "session" && key != "type" {
				text += " " + key + "=" + string(details[key])
			}
		}
		out.WriteString(printable(text) + "\n")
	}
	if out.Len() > 0 {
		fmt.Print(out.String())
	}
}

type emitCmd struct {
	JSON string `name:"json" placeholder:"VALUE" help:"A JSON value, stored as data."`
	Text string `help:"A text."`
	Ref  string `arg:"" help:"The session. Leave it out for the one that this runs in."`
	Type string `arg:"" optional:"" help:"user.NAME."`
}

func (*emitCmd) Help() string { return `Example: pty emit web user.deployed --json '{"build":7}'` }

func (c *emitCmd) Run(g *globals) error {
	if c.Type == "" {
		c.Ref, c.Type = enclosingSession(), c.Ref
	}
	switch {
	case c.Ref == "":
		return errors.New("cannot emit: name a session and a type; inside a session the type is enough")
	case c.JSON != "" && !json.Valid([]byte(c.JSON)):
		return errors.New("cannot emit: the value of --json is not JSON")
	}
	s, err := g.client().Resolve(c.Ref)
	if err != nil {
		return err
	}
	return g.client().Emit(s.ID, store.Event{Type: store.EventType(c.Type), Data: json.RawMessage(c.JSON), Text: c.Text})
}
