package ops

import (
	"context"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// DeclaredTask is what a task runs: a shell command or an argv. Its environment is left out, since that may hold secrets.
type DeclaredTask struct {
	Name    string        `json:"name"`
	Kind    spec.TaskKind `json:"kind"`
	Command string        `json:"command,omitempty"`
	Argv    []string      `json:"argv,omitempty"`
}

// DeclaredAgent is one declaration.
type DeclaredAgent struct {
	Identity     string            `json:"identity"`
	Path         string            `json:"path"`
	Workspace    string            `json:"workspace,omitempty"`
	Runnable     bool              `json:"runnable"`
	DesiredState spec.DesiredState `json:"desiredState"`
	Reason       *string           `json:"desiredStateReason"`
	Tasks        []DeclaredTask    `json:"tasks"`
}

// Declarations is what a catalog or a single-file spec declares. Nothing is observed.
type Declarations struct {
	Catalog string          `json:"catalog"`
	Agents  []DeclaredAgent `json:"agents"`
	Issues  catalog.Issues  `json:"issues"`
	// Spec is nil for a catalog.
	Spec *single.File `json:"-"`
}

// ListDeclarations finds none in a catalog that does not exist. A declaration without a host is shown on host.
func ListDeclarations(ctx context.Context, root string, host spec.Host) (d Declarations, err error) {
	d = Declarations{Catalog: root, Agents: []DeclaredAgent{}, Issues: catalog.Issues{}}
	if d.Spec, err = single.Detect(fsys.OS{}, root); err != nil {
		return d, err
	}
	if d.Spec != nil {
		d.Agents = append(d.Agents, specAgents(d.Spec)...)
		return d, nil
	}
	s, err := catalog.LoadLocked(ctx, fsys.OS{}, root, host)
	if err != nil {
		return d, fsys.IgnoreMissing(err)
	}
	for _, a := range s.Fleet.Agents() {
		tasks := make([]DeclaredTask, len(a.Tasks))
		for i, t := range a.Tasks {
			tasks[i] = declaredTask(t)
		}
		d.Agents = append(d.Agents, DeclaredAgent{
			Identity: a.BusIdentity(), Path: a.Source.Path, Workspace: a.Workspace, Runnable: a.Runnable(),
			DesiredState: a.Desired.State, Reason: orNull(a.Desired.Reason), Tasks: tasks,
		})
	}
	d.Issues = append(d.Issues, s.Issues()...)
	return d, nil
}

func declaredTask(t spec.Task) DeclaredTask {
	task := DeclaredTask{t.Name, t.Kind, t.Command, t.Argv}
	switch {
	case t.Command != "":
	case t.Derived:
		task.Argv = []string{"st2", t.Name}
	case t.Harness != nil:
		task.Argv = []string{"st2", "driver", t.Harness.Driver.Verb()}
	}
	return task
}

func specAgents(file *single.File) (agents []DeclaredAgent) {
	for _, a := range file.Agents {
		tasks := []DeclaredTask{{Name: string(a.ID), Kind: spec.PTY, Command: a.Command}}
		if a.Ding != nil {
			tasks = append(tasks, DeclaredTask{Name: string(a.Ding.ID), Kind: spec.Exec, Command: "st2 ding"})
		}
		for _, e := range a.Execs {
			tasks = append(tasks, DeclaredTask{Name: string(e.ID), Kind: spec.Exec, Command: e.Command})
		}
		agents = append(agents, DeclaredAgent{
			Identity: string(a.ID), Path: file.Path, Workspace: a.Workspace, Runnable: true, DesiredState: spec.Running, Tasks: tasks,
		})
	}
	return agents
}
