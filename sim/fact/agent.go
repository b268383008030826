package fact

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// Agent is a declaration as its author means it. The supervisor gets only its
// KDL, so a mistake in reading that shows as well. It is never changed in place.
type Agent struct {
	ID         spec.AgentID
	Host       spec.Host
	Supervisor spec.AgentID
	State      spec.DesiredState
	Restart    spec.Restart
	SleepAfter time.Duration
	// Name shows in a terminal's metadata and changes nothing else.
	Name  string
	Tasks []Task
	// Schedule is zero for none.
	Schedule Schedule
}

// Task is one process of an agent. Its main task has the agent's ID.
type Task struct {
	ID              spec.RuntimeID
	Name            string
	Kind            spec.TaskKind
	Keep, AdoptOnly bool
	// Harness marks a main task that takes a while to boot; Companion, its DING.
	Harness, Companion bool
}

// Settings is what catalog.kdl says.
type Settings struct {
	EscalateAfter time.Duration
	MaxStarting   int
	// MaxAwake is left out if zero.
	MaxAwake int
	// StuckAfter and ArchiveAfter are left out if zero. With Profiles, each agent is bound to its notes.
	StuckAfter, ArchiveAfter time.Duration
	Profiles                 bool
}

// KDL returns the text of catalog.kdl.
func (s Settings) KDL() []byte {
	more, profile := fmt.Sprintf("  check %q \"test\"\n", Check), ""
	if s.StuckAfter > 0 {
		more += fmt.Sprintf("  stuck-after \"%dms\"\n", s.StuckAfter.Milliseconds())
	}
	if s.ArchiveAfter > 0 {
		more += fmt.Sprintf("  archive-after \"%dms\"\n", s.ArchiveAfter.Milliseconds())
	}
	if s.MaxAwake > 0 {
		more += fmt.Sprintf("  max-awake %d\n", s.MaxAwake)
	}
	if s.Profiles {
		profile = "profile \"note\" { wasm \"note.wasm\"; }\n"
	}
	return fmt.Appendf(nil, "catalog {\n  escalate-after \"%dms\"\n  max-starting %d\n  on-escalation \"page\"\n%s}\n%s",
		s.EscalateAfter.Milliseconds(), s.MaxStarting, more, profile)
}

// Clone returns a copy to edit.
func (a *Agent) Clone() *Agent {
	twin := *a
	twin.Tasks = slices.Clone(a.Tasks)
	return &twin
}

// Main returns the agent's main task, or nil.
func (a *Agent) Main() *Task {
	return a.find(func(t Task) bool { return t.Name == spec.MainTask })
}

// Task returns the task with that ID, or nil, as it does for a nil agent.
func (a *Agent) Task(id spec.RuntimeID) *Task {
	return a.find(func(t Task) bool { return t.ID == id })
}

func (a *Agent) find(match func(Task) bool) *Task {
	if a != nil {
		if i := slices.IndexFunc(a.Tasks, match); i >= 0 {
			return &a.Tasks[i]
		}
	}
	return nil
}

// KDL returns the text of agent.kdl.
func (a *Agent) KDL() []byte {
	var b strings.Builder
	fmt.Fprintf(&b, "agent {\n  identity %q\n  id %[1]q\n  host %q; role %q\n", a.ID, a.Host, Role)
	if a.Name != "" {
		fmt.Fprintf(&b, "  name %s\n", kdl.Quote(a.Name))
	}
	if a.Supervisor != "" {
		fmt.Fprintf(&b, "  supervisor %s\n", kdl.Quote(string(a.Supervisor)))
	}
	if a.State != spec.Running {
		fmt.Fprintf(&b, "  desired-state %q reason=\"simulated\"\n", a.State)
	}
	if a.SleepAfter > 0 {
		fmt.Fprintf(&b, "  sleep-after \"%dms\"\n", a.SleepAfter.Milliseconds())
	}
	r := a.Restart
	fmt.Fprintf(&b, "  restart { attempts %d; interval \"%dms\"; delay \"%dms\"; mode %q; }\n",
		r.Attempts, r.Interval.Milliseconds(), r.Delay.Milliseconds(), r.Mode)
	for _, t := range a.Tasks {
		b.WriteString("  " + t.kdl() + "\n")
	}
	return []byte(b.String() + a.Schedule.kdl() + "}\n")
}

func (t Task) kdl() string {
	options := ""
	if t.AdoptOnly {
		options += ` lifecycle "adopt-only";`
	}
	if t.Keep {
		options += " keep #true;"
	}
	switch {
	case t.Companion:
		return "ding"
	case t.Harness:
		return `codex { prompt "work"; }; delivery-readiness "credential";` + options
	case t.Name == spec.MainTask && t.Kind == spec.PTY:
		return `command "work";` + options // This keep is the whole agent's.
	}
	return fmt.Sprintf(`%s %s { id %s; command "work";%s }`, t.Kind, kdl.Quote(t.Name), kdl.Quote(string(t.ID)), options)
}

// Keeps reports whether a task's dead record is protected.
func (a *Agent) Keeps(t *Task) bool {
	main := a.Main()
	return t.Keep || main != nil && main.Kind == spec.PTY && main.Keep
}
