package fleet

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
)

// observe finds each task's process. A supervisor knows from memory those whose
// exit it is watching, which leaves only the others to look at.
func (r *reading) observe() {
	if r.query.Observe {
		r.openReader("")
	} else {
		r.openReader(r.Supervisor.ptyRoot)
	}
	var targets []messages.Target
	var unseen []*Task
	for i := range r.Tasks {
		t := &r.Tasks[i]
		if t.Standing = r.standings[t.RuntimeID]; t.Standing.Live != nil {
			t.Seen = messages.Observation{Life: messages.Alive, Generation: t.Standing.Live.Generation}
		} else {
			targets, unseen = append(targets, t.Target), append(unseen, t)
		}
	}
	observed := r.look(targets)
	for i, t := range unseen {
		t.Seen = observed.Targets[i]
	}
	r.addStrays(observed.Strays)
	if r.query.Launches {
		r.Launcher = r.findLauncher()
	}
	fanout.Each(len(r.Tasks), func(i int) { r.describeProcess(&r.Tasks[i]) })
	for i := range r.Tasks {
		if t := &r.Tasks[i]; t.Runtime.Error != nil {
			r.fail("%s: %s", t.RuntimeID, *t.Runtime.Error)
		}
	}
}

// look observes the targets. If the terminals cannot be listed, only they are unproven.
func (r *reading) look(targets []messages.Target) messages.Observed {
	root, err := fsys.OS{}.Stat(r.PTYRoot)
	if asPass := r.query.Observe && !r.proving; !asPass && errors.Is(err, fs.ErrNotExist) {
		r.reader.AssumeNoSessions() // Asking a foreign pty might create the root.
	}
	observed := r.reader.Do(context.Background(), messages.Observe{Targets: targets, Strays: len(r.query.Only) == 0}).(messages.Observed)
	if after, _ := (fsys.OS{}).Stat(r.PTYRoot); err == nil && (after.Device != root.Device || after.Inode != root.Inode) {
		observed.Err = "the PTY root was replaced while it was read"
	}
	if why := observed.Err; why != "" {
		r.failWith(errors.New(why))
		r.reader.AssumeNoSessions()
		observed = r.reader.Do(context.Background(), messages.Observe{Targets: targets}).(messages.Observed)
		for i, t := range targets {
			if t.Task.Kind == spec.PTY {
				observed.Targets[i] = messages.Observation{Reason: why}
			}
		}
	}
	return observed
}

// addStrays lists the live tasks that nothing declares. Those of an agent whose
// file does not load are that agent's.
func (r *reading) addStrays(strays []messages.Observation) {
	unloaded := map[spec.AgentID]*spec.Agent{}
	for _, a := range r.Agents {
		if a.LoadError != "" && !a.Remote {
			unloaded[a.ID] = a.Spec
		}
	}
	for _, seen := range strays {
		gen := seen.Generation
		if a := unloaded[seen.Owner]; a != nil {
			t := newTask(a, strayTask(gen, a))
			t.Seen, t.LoadError = seen, r.bySpec[a].LoadError
			r.Tasks = append(r.Tasks, t)
		} else {
			r.Undeclared = append(r.Undeclared, Undeclared{Agent: seen.Owner, RuntimeID: gen.Task, Kind: gen.Kind, PID: gen.PID})
		}
	}
	if len(unloaded) > 0 {
		r.sortTasks()
	}
}

// strayTask finds a task in what could be read of its declaration, and else
// names it by its runtime ID: its agent's ID, a dot and its name.
func strayTask(gen messages.Generation, a *spec.Agent) *spec.Task {
	if i := slices.IndexFunc(a.Tasks, func(t spec.Task) bool { return t.RuntimeID == gen.Task && t.Kind == gen.Kind }); i >= 0 {
		return &a.Tasks[i]
	}
	name := strings.TrimPrefix(string(gen.Task), string(a.ID)+".")
	if string(gen.Task) == string(a.ID) {
		name = spec.MainTask
	}
	return &spec.Task{Name: name, RuntimeID: gen.Task, Kind: gen.Kind, Lifecycle: spec.Service}
}

func (r *reading) describeProcess(t *Task) {
	if actors.DeclaredTwice(r.Catalog.Fleet, r.Scope.Host, t.RuntimeID) {
		t.Seen = messages.Observation{Reason: "its runtime ID is declared twice"}
	}
	if t.Name = r.Names.Fleet.TaskName(t.Target.Agent, t.Target.Task); t.DesiredState == Alive && t.Seen.Life != messages.Alive {
		t.Held = r.judge.Hold(t.Target.Agent)
	}
	if a := t.Target.Agent; t.LoadError != "" && string(a.ID) != a.BusIdentity() && strings.HasPrefix(t.Name, string(a.ID)) {
		t.Name = string(a.Address) + strings.TrimPrefix(t.Name, string(a.ID))
	}
	t.Runtime = Runtime{State: Exited, ResourceTarget: unavailable(notRunning)}
	switch gen := &t.Seen.Generation; {
	case t.Seen.Life == messages.Unproven:
		t.Runtime = Runtime{State: Indeterminate, ResourceTarget: unavailable(runtimeIndeterminate), Error: new(t.Seen.Reason)}
	case t.Seen.Life == messages.Alive:
		t.Runtime = Runtime{
			State: Alive, PID: new(gen.PID), CreatedAt: new(gen.CreatedAt), GenerationID: OrNull(gen.ID()),
			ResourceTarget: unavailable(processUnavailable),
		}
		t.Started, _ = time.Parse(time.RFC3339, gen.CreatedAt)
		t.Frozen = gen.Kind == spec.PTY && proc.Halted(gen.PID)
	case t.Seen.Life == messages.Absent:
		t.Runtime.State = Absent
	case t.Seen.Vanished:
		t.Runtime.State = Vanished
	}
	if r.query.Launches {
		r.compareLaunch(t)
	}
}

func (r *reading) compareLaunch(t *Task) {
	switch live := t.Standing.Live; {
	case t.Runtime.State != Alive:
	case live != nil:
		t.Evidence.Launch = live.Launch
	default:
		t.Evidence = r.reader.Evidence(t.Seen.Generation)
	}
	launch, err := r.Launcher.Lower(t.Target)
	if err != nil || t.LoadError != "" {
		return
	}
	desired := launch.Fingerprint()
	t.Launch.Desired = &desired.Digest
	if observed := t.Evidence.Launch; observed != nil {
		t.Launch.State, t.Launch.Observed = Converged, &observed.Digest
		if t.Launch.Fields = desired.Drift(*observed); len(t.Launch.Fields) > 0 {
			t.Launch.State = Drifted
		}
	}
}

// PTY returns the path of the pty that st2 uses.
func PTY() string { return terminal.Find().Path }
