package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/claude"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// agent is the one that a hook runs for.
type agent struct {
	directory.Mailbox
	directory *directory.Directory
}

func find(root string, id spec.AgentID) (agent, error) {
	root, err := scope.Catalog(root)
	a := agent{directory: directory.Open(scope.NewScope(root, scope.Host("")))}
	if err == nil {
		a.Mailbox, err = a.directory.ByID(id)
	}
	if a.ID = id; a.Agent != nil {
		a.directory.Scope.Host = a.Agent.Host
	}
	return a, err
}

func plain(name hooks.Name, args []string, stdin io.Reader) harness.Reply {
	id, root := spec.AgentID(os.Getenv(spec.EnvAgent)), cmp.Or(os.Getenv(spec.EnvBusRoot), os.Getenv(spec.EnvCatalog))
	if id == "" || root == "" {
		return harness.Reply{}
	}
	var reply harness.Reply
	var err error
	if name == hooks.ClaudePreCompact || name == hooks.CodexPreCompact {
		err = preCompact(root, id)
	} else {
		reply.Stdout, err = act(name, root, id, func() claude.Event { return readEvent(stdin, args) })
	}
	if err != nil {
		reply.Stderr = fmt.Sprintf("st2 hook %s: %v\n", name, err)
	}
	return reply
}

func readEvent(stdin io.Reader, args []string) claude.Event {
	var event claude.Event
	_ = json.Unmarshal(readInput(stdin), &event) // Whatever is missing stays empty.
	if len(args) > 0 {
		event.Name = args[0]
	}
	return event
}

func act(name hooks.Name, root string, id spec.AgentID, event func() claude.Event) (string, error) {
	a, err := find(root, id)
	switch {
	case name == hooks.ClaudeSessionStart || name == hooks.CodexSessionStart:
		return a.sessionStart(name, err)
	case err != nil:
		return "", err
	case name == hooks.CodexStop:
		return a.announceNewMail()
	case name == hooks.ClaudeStatusline:
		unread, err := a.Box.Names(bus.Inbox)
		return fmt.Sprintf("%s · %d unread\n", a.Address, len(unread)), err
	case name == hooks.ClaudeStopFailure:
		return "", a.stopFailure(event())
	case name == hooks.ClaudeObserve:
		e := event()
		if e.Name == "Stop" {
			a.endStop()
		}
		state, ask := e.State()
		return "", a.observe(state, ask)
	}
	return "", nil
}

func (a agent) sessionStart(name hooks.Name, findErr error) (string, error) {
	restored := harness.Restore(a.directory, a.ID, harness.Introduction(a.directory, a.ID), a.Box, findErr)
	restored.Report(a.directory.Scope, a.ID, "")
	a.endStop()
	text := restored.Text()
	if name == hooks.CodexSessionStart && findErr == nil {
		if unread, err := a.Box.List(bus.Inbox, bus.HeaderOnly); err == nil {
			text += "\n\n" + listing("unread", unread)
		}
	}
	return claude.StartOutput(text), restored.Err
}

// preCompact leaves a trace for an agent that has saved nothing.
func preCompact(root string, id spec.AgentID) error {
	limit := 5 * time.Second
	if seconds, err := strconv.ParseFloat(os.Getenv("ST_PRECOMPACT_TIMEOUT_S"), 64); err == nil && seconds > 0 {
		limit = time.Duration(seconds * float64(time.Second))
	}
	done := make(chan error, 1)
	go func() { done <- writeStub(root, id) }()
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
		return fmt.Errorf("cannot save a stub within %s", limit)
	}
}

func writeStub(root string, id spec.AgentID) error {
	a, err := find(root, id)
	if err != nil || a.Agent == nil {
		return err
	}
	if saved, _, err := a.Box.Context(); err != nil || len(bytes.TrimSpace(saved)) > 0 {
		return err
	}
	return a.Box.WriteContext(fmt.Appendf(nil, "# now — pre-compact stub — %s\n\n"+
		"The conversation was compacted before any working state was saved. Work it out from the inbox, the archive "+
		"and the workspace, and save it with `st2 context write -m 'TEXT'`.\n", time.Now().UTC().Format(time.RFC3339)))
}

// observe keeps the record of a Claude Code that has hooks but no driver.
func (a agent) observe(state bus.HarnessState, ask bus.Ask) error {
	last, _ := a.Box.Observed()
	if state == "" || a.Agent == nil || last.State == state && last.Ask == ask && time.Since(last.WrittenAt.Time()) < bus.RenewEvery {
		return nil
	}
	return a.Box.SetObserved(bus.Observed{Agent: string(a.ID), Harness: string(spec.Claude), State: state, Ask: ask})
}
