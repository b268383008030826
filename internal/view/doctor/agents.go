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
	"github.com/st2/st2/messages/bus"
)

func (e *exam) agents() {
	tasks := map[*spec.Agent][]*fleet.Task{}
	for i := range e.inventory.Tasks {
		t := &e.inventory.Tasks[i]
		tasks[t.Target.Agent] = append(tasks[t.Target.Agent], t)
	}
	agents, mail := e.snapshot.Fleet.OnHost(e.scope.Host), bus.Real()
	parts := make([]findings, len(agents))
	fanout.Each(len(agents), func(i int) {
		parts[i].agent(e.snapshot.Fleet, agents[i], mail.Agent(agents[i].Source.Dir), tasks[agents[i]])
		for _, t := range tasks[agents[i]] {
			if moved, found := t.MovedLog(e.scope.Catalog); found {
				name := e.snapshot.Fleet.TaskName(agents[i], t.Target.Task)
				parts[i].advise(name+" log", "it was renamed or deleted, and the task writes to %s; `st2 logs %s` reads that until the task ends", moved.Name, name)
			}
		}
	})
	e.findings = append(e.findings, slices.Concat(parts...)...)
}

func (f *findings) agent(declared *spec.Fleet, a *spec.Agent, box bus.Box, tasks []*fleet.Task) {
	name := a.BusIdentity()
	f.check(name+" outbound message ledger", whyCannotSend(box))
	switch a.Desired.State {
	case spec.Retired:
		f.check(name+" retirement complete (all declared tasks absent)", stillPresent(tasks, "dead", false))
	case spec.Suspended:
		f.check(name+" suspension effective (no live tasks)", stillPresent(tasks, "dead non-keep", true))
	default:
		for _, t := range tasks {
			f.task(name, declared.TaskName(a, t.Target.Task), t)
		}
		f.presence(a, box)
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

func (f *findings) task(agent, name string, t *fleet.Task) {
	label := agent + " task '" + t.Task + "'"
	switch t.Runtime.State {
	case fleet.Alive:
		f.pass(label + " alive")
	case fleet.Indeterminate:
		f.fail(label+" alive", "cannot be proved: %s", *t.Runtime.Error)
	default:
		f.fail(label+" alive", "session dead/missing")
	}
	if t.Parked != nil {
		f.advise(label+" parked", "`st2 why %s` explains, and `st2 unpark %[1]s` tries again", name)
	}
	if t.Stuck != nil {
		f.advise(agent+" stuck", "%s; see `st2 why %s`", t.Stuck, name)
	}
}

func (f *findings) presence(a *spec.Agent, box bus.Box) {
	name := a.BusIdentity()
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
