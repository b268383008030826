package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func (e *exam) agents() {
	parts := make([]findings, len(e.fleet.Agents))
	fanout.Each(len(parts), func(i int) {
		if a := e.fleet.Agents[i]; !a.Remote {
			parts[i].agent(a, e.scope.Catalog)
		}
	})
	e.findings = append(e.findings, slices.Concat(parts...)...)
}

func (f *findings) agent(a *fleet.Agent, root string) {
	name, box := a.Identity, bus.Real().Agent(a.Spec.Source.Dir)
	if f.state(a); a.LoadError != "" {
		return
	}
	f.check(name+" outbound message ledger", whyCannotSend(box))
	switch a.DesiredState {
	case spec.Retired:
		f.check(name+" retirement complete (all declared tasks absent)", stillPresent(a.Tasks, "dead", false))
	case spec.Suspended:
		f.check(name+" suspension effective (no live tasks)", stillPresent(a.Tasks, "dead non-keep", true))
	default:
		main := a.Main()
		waits := main != nil && main.Standing.Verdict == messages.NoPlace
		queued := main != nil && main.Standing.Verdict == messages.Queued
		rests := waits || queued || a.State == fleet.Asleep
		for _, t := range a.Tasks {
			if !rests || t != main && !t.Target.Task.Derived {
				f.task(name, t)
			}
		}
		switch {
		case waits:
			f.advise(name+" awake", "%s", a.Cause)
		case queued:
			f.advise(name+" launched", "%s", main.Standing.Reason)
		case !rests:
			f.presence(a, box)
		}
	}
	for _, t := range a.Tasks {
		if moved, found := t.MovedLog(root); found {
			f.advise(t.Name+" log", "it was renamed or deleted, and the task writes to %s; `st2 logs %s` reads that until the task ends", moved.Name, t.Name)
		}
	}
}

// state fails nothing: a task that should run and does not has a line of its own.
func (f *findings) state(a *fleet.Agent) {
	switch label := a.Identity + " " + string(a.State); {
	case a.State.Urgency() < fleet.Doubtful:
		f.pass(label)
	case a.State == fleet.Stopped:
		f.advise(label, "run `st2 up`")
	default:
		f.advise(label, "%ssee `st2 why %s`", strings.TrimPrefix(a.Cause+"; ", "; "), a.Label())
	}
}

// whyCannotSend examines the history's folder, or the one in which it would be made.
func whyCannotSend(box bus.Box) string {
	for dir := box.SentFolder(); ; dir = filepath.Dir(dir) {
		switch err := unix.Access(dir+"/", unix.R_OK|unix.W_OK|unix.X_OK); {
		case err == nil:
			return ""
		case !errors.Is(err, fs.ErrNotExist) || dir == box.Dir():
			return fmt.Sprintf("cannot send: %s: %v", dir, err)
		}
	}
}

func stillPresent(tasks []*fleet.Task, dead string, honourKeep bool) string {
	var left []string
	for _, t := range tasks {
		how := dead
		switch state := t.Runtime.State; {
		case state == fleet.Alive:
			how = "alive"
		case state == fleet.Indeterminate:
			how = string(state)
		case state == fleet.Absent, honourKeep && t.Target.Task.Keep:
			continue
		}
		left = append(left, fmt.Sprintf("%s (%s)", t.RuntimeID, how))
	}
	if len(left) == 0 {
		return ""
	}
	return "still present: " + strings.Join(left, ", ")
}

func (f *findings) task(agent string, t *fleet.Task) {
	label := agent + " task '" + t.Task + "'"
	switch state := t.Runtime.State; {
	case t.Frozen:
		f.fail(label+" alive", "cannot be proved: %s; `kill -CONT %d` continues it", t.Status.Cause, *t.Runtime.PID)
	case state == fleet.Alive:
		f.pass(label + " alive")
	case state == fleet.Indeterminate:
		f.fail(label+" alive", "cannot be proved: %s", *t.Runtime.Error)
	default:
		f.fail(label+" alive", "session dead/missing")
	}
	if t.Parked != nil {
		f.advise(label+" parked", "`st2 why %s` explains, and `st2 unpark %[1]s` tries again", t.Name)
	}
}

func (f *findings) presence(row *fleet.Agent, box bus.Box) {
	a, name := row.Spec, row.Identity
	presence, stamp := box.Presence()
	if stamp == 0 {
		if _, err := os.Lstat(filepath.Join(box.Dir(), "status")); errors.Is(err, fs.ErrNotExist) {
			if a.HasTransport() { // Nothing keeps one for a plain program.
				f.fail(name+" presence missing", "its `ding` or harness has not written a status file; `st2 why %s` explains", a.BusAddress())
			}
			return
		}
	}
	detail := ""
	if presence == bus.Unknown {
		detail = "its status file is stale or damaged, so whatever renews it has stopped"
	}
	f.check(name+" presence fresh (is `"+string(presence)+"`)", detail)
}
