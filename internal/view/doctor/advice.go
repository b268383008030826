package doctor

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/sys/version"
	"github.com/st2/st2/messages/bus"
)

// shown is how many names an advisory gives.
const shown = 5

// some lists the first few names, so that an advisory stays one line in any fleet.
func some(names []string) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// adviseOn gives one advisory for all the tasks that match. Its format takes their names.
func (e *exam) adviseOn(label, format string, match func(*fleet.Task) bool) {
	var ids []string
	for i := range e.fleet.Tasks {
		if t := &e.fleet.Tasks[i]; match(t) {
			ids = append(ids, t.Name)
		}
	}
	if len(ids) > 0 {
		e.advise(label, format, some(ids))
	}
}

// otherHosts notices a machine that has changed its name.
func (e *exam) otherHosts() {
	var names []string
	for _, host := range e.snapshot.Fleet.Hosts() {
		names = append(names, string(host))
	}
	if len(names) > 0 && !slices.Contains(names, string(e.scope.Host)) {
		e.advise("no agent on this host", "the catalog declares agents only for %s; if that means this machine, pass `--host`", some(names))
	}
}

// transports gives a few agents a line each, and more than that one between them.
func (e *exam) transports() {
	const label, remedy = "delivery transport missing", " of new mail; declare `ding`, or a harness"
	var names []string
	for _, a := range e.running {
		if a.Task(spec.MainTask) != nil && !a.HasTransport() {
			names = append(names, a.BusIdentity())
		}
	}
	if len(names) > shown {
		e.advise(label, "nothing tells %s"+remedy, some(names))
		return
	}
	for _, name := range names {
		e.advise(name+" "+label, "nothing tells it"+remedy)
	}
}

func (e *exam) harnessSetup() {
	hooked := false
	for _, a := range e.running {
		if a.Harness == nil && a.Deliver == "" {
			continue
		}
		if !hooked {
			hooked = true
			for _, step := range setup.Pending(a.Driver, "") {
				e.advise("hooks missing", "%s; run `%s`", step.Why, step.Command)
			}
		}
		// A harness that has reported a state is past its trust dialog.
		if _, booted := bus.Real().Agent(a.Source.Dir).Observed(); booted {
			continue
		}
		if step, pending := setup.TrustStep(a, e.context); pending {
			e.advise(a.BusIdentity()+" workspace not trusted", "%s; run `%s`", step.Why, step.Command)
		}
	}
}

func (e *exam) sharedWorkspaces() {
	users := map[string][]string{}
	for _, a := range e.running {
		if dir := e.context.Workspace(a); dir != "" {
			users[dir] = append(users[dir], a.BusIdentity())
		}
	}
	maps.DeleteFunc(users, func(_ string, names []string) bool { return len(names) < 2 })
	for _, dir := range slices.Sorted(maps.Keys(users)) {
		e.advise("workspace shared", "%s work in %s and can overwrite each other's edits; give each a git worktree", some(users[dir]), dir)
	}
}

func (e *exam) drift() {
	e.adviseOn("launch drifted", "the declaration has changed under %s; `st2 replace --drifted --when-idle` applies it",
		func(t *fleet.Task) bool { return t.Launch.State == fleet.Drifted })
}

func (e *exam) oldVersions() {
	const remedy = "; `st2 replace --when-idle --task TASK` renews one"
	current := version.Current().Short()
	e.adviseOn("holder of another version", "the terminal of %s is not held by this pty"+remedy,
		func(t *fleet.Task) bool {
			return t.Evidence.HolderVersion != "" && t.Evidence.HolderVersion != current
		})
	self, err := os.Stat(e.context.Self)
	companion, _ := os.Stat(e.context.Companion)
	e.adviseOn("driver of another version", "the st2 that runs in %s is not this one"+remedy, func(t *fleet.Task) bool {
		a, task := t.Target.Agent, t.Target.Task
		runsST2 := task.Derived || task.Harness != nil || a.Deliver != "" && task.Name == spec.MainTask
		if err != nil || !runsST2 || t.Launch.State != fleet.Converged {
			return false
		}
		program, err := os.Stat(fmt.Sprintf("/proc/%d/exe", t.Evidence.Program.PID))
		return err == nil && !os.SameFile(self, program) && !os.SameFile(companion, program)
	})
}

func (e *exam) undeclared() {
	var ids []string
	for _, t := range e.fleet.Undeclared {
		ids = append(ids, string(t.RuntimeID))
	}
	switch {
	case len(ids) == 0:
	case len(e.snapshot.BrokenFiles()) > 0:
		e.advise("undeclared tasks", "no declaration of %s loads, so nothing would restart them; mend the catalog files above", some(ids))
	default:
		e.advise("undeclared tasks", "still running with no declaration: %s; `st2 down --undeclared` stops them", some(ids))
	}
}

func (e *exam) escalation() {
	if open, err := e.fleet.Faults, e.fleet.FaultsErr; err != nil {
		e.advise("faults unreadable", "%v", err)
	} else if len(open) > 0 {
		e.advise("open faults", "%d unanswered; `st2 faults` lists them", len(open))
	}
	if e.snapshot.Settings.OnEscalation == "" && len(e.running) > 0 {
		e.advise("no on-escalation", "a fault that no agent answers alerts nobody; put `catalog { on-escalation \"COMMAND\" }` in catalog.kdl")
	}
}
