package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// The variables that st2 gives to tasks.
const (
	EnvCatalog     = "CATALOG"
	EnvBusRoot     = "ST_ROOT"
	EnvPTYRoot     = "PTY_ROOT"
	EnvHooks       = "ST_HOOKS"
	EnvAgent       = "ST_AGENT"
	EnvSupervisor  = "ST_SUPERVISOR"
	EnvDeclaration = "ST_DECLARATION"
	EnvExecTask    = "ST_EXEC_TASK"
	// EnvLaunch tells which launch a process comes from.
	EnvLaunch = "ST_LAUNCH"
)

// NoLaunch, as the value of EnvLaunch, means that no launch may claim the process.
const NoLaunch = "none"

// Context is everything outside a declaration that a launch depends on.
type Context struct {
	Catalog string
	// BusRoot defaults to Catalog.
	BusRoot string
	// PTYRoot is the effective root.
	PTYRoot string
	// HooksRoot is a task's $ST_HOOKS. HookSet, this binary's own folder under
	// it, is the $ST_HOOKS of render operands.
	HooksRoot, HookSet string
	// Self is the path of the running st2.
	Self string
	// Companion, if set, runs DING and the drivers in its place.
	Companion string
	Ambient   Lookup
}

func (c Context) busRoot() string { return cmp.Or(c.BusRoot, c.Catalog) }

// Vars holds the variables of env and tag values, workspace and cwd.
func (c Context) Vars() Lookup { return withCatalog(c.Catalog, c.Ambient) }

// RenderVars holds the variables of the agent's render operands.
func (c Context) RenderVars(a *Agent) Lookup {
	var vars Pairs
	vars.Set(EnvCatalog, c.Catalog)
	vars.Set(EnvBusRoot, c.busRoot())
	vars.Set(EnvPTYRoot, c.PTYRoot)
	vars.Set(EnvHooks, c.HookSet)
	vars.Set(EnvAgent, string(a.ID))
	if main := a.Task(MainTask); main != nil {
		for _, p := range main.Env {
			if p.Key != EnvPTYRoot {
				vars.Set(p.Key, Expand(p.Value, vars.Over(c.Ambient)))
			}
		}
	}
	return vars.Over(c.Ambient)
}

// Path expands a path that the agent declares, and takes a relative one from
// the declaration's folder.
func (c Context) Path(a *Agent, written string) string {
	return anchor(a.Source.Dir, Expand(written, c.Vars()))
}

// Workspace is the agent's absolute workspace, or "" if it declares none.
func (c Context) Workspace(a *Agent) string {
	if a.Workspace == "" {
		return ""
	}
	return c.Path(a, a.Workspace)
}

// CheckDelivery refuses a managed harness that lacks its driver or its readiness.
func (a *Agent) CheckDelivery() error {
	switch {
	case a.Driver == "" && a.Deliver != "":
		return fmt.Errorf("deliver %q requires session-driver %q", a.Deliver, a.Deliver.Driver())
	case a.Driver == "" && a.Readiness != nil:
		return errors.New("delivery-readiness requires a session-driver or a harness block")
	case a.Driver != "" && a.Readiness == nil:
		return fmt.Errorf(`driver %q requires a delivery-readiness, such as delivery-readiness "credential"`, a.Driver)
	}
	return nil
}

// CheckActor refuses an agent that would have a task act as someone else.
func (c Context) CheckActor(a *Agent) error {
	for i := range a.Tasks {
		if err := c.checkActor(a, &a.Tasks[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c Context) checkActor(a *Agent, t *Task) error {
	if value, ok := t.Env.Get(EnvAgent); ok && Expand(value, c.Vars()) != string(a.ID) {
		return fmt.Errorf("agent '%s' task '%s' declares conflicting ST_AGENT '%s': remove it, or set it to '%s'",
			a.ID, t.Name, value, a.ID)
	}
	return nil
}

// Launch is a task with everything decided: what is handed to the process.
type Launch struct {
	Catalog   string
	Host      Host
	Agent     AgentID
	Task      string
	RuntimeID RuntimeID
	Kind      TaskKind
	// Argv is final: a command is already wrapped in sh -c.
	Argv []string
	// Generated marks an Argv that runs st2 itself.
	Generated bool
	// Block is the harness whose block made Argv, if one did.
	Block Driver
	Dir   string
	// The process gets the launcher's environment without Unset, then the
	// variables in EnvFiles (absolute paths, read at each launch), then Env.
	Unset    []string
	EnvFiles []string
	Env      Pairs
	// Tags are the declared ones. SessionTags adds those that st2 owns.
	Tags Pairs
	// Keep means that the record must outlast the process. It is no part of the fingerprint.
	Keep bool
	// DisplayName is a PTY's label at launch, or "" for none.
	DisplayName  string
	Presentation Presentation
}

// CheckLaunch returns the error that Lower would, at a fraction of its cost.
func (c Context) CheckLaunch(a *Agent, t *Task) error {
	if !t.HasLaunch() {
		return fmt.Errorf("task '%s' has nothing to launch: give it a command or argv", t.RuntimeID)
	}
	if err := cmp.Or(t.RuntimeID.Check(), c.checkActor(a, t)); err != nil {
		return err
	}
	if a.wraps(t) && t.Command != "" {
		return fmt.Errorf("deliver %q needs argv, since st2 must add to the harness's arguments: replace command with argv", a.Deliver)
	}
	if a.generates(t) || t.Command != "" {
		return nil
	}
	program := Expand(t.Argv[0], func(name string) (string, bool) { return c.argvVars(c.overlay(a, t))(name) })
	if program == "" {
		return fmt.Errorf("the program of task '%s' expands to nothing", t.RuntimeID)
	}
	return nil
}

// Lower works out how to launch one of the agent's tasks.
func Lower(a *Agent, t *Task, c Context) (Launch, error) {
	if err := c.CheckLaunch(a, t); err != nil {
		return Launch{}, err
	}
	l := Launch{
		Catalog: c.Catalog, Host: a.Host, Agent: a.ID, Task: t.Name, RuntimeID: t.RuntimeID, Kind: t.Kind, Keep: t.Keep,
		Generated: a.generates(t), Dir: c.Path(a, cmp.Or(t.Cwd, a.Workspace)),
	}
	if t.Harness != nil {
		l.Block = t.Harness.Driver
	}
	l.Env, l.Unset = c.overlay(a, t)
	l.Argv = c.argv(a, t, c.argvVars(l.Env, l.Unset))
	for _, file := range t.EnvFiles {
		l.EnvFiles = append(l.EnvFiles, c.Path(a, file))
	}
	for _, tag := range t.Tags {
		l.Tags = append(l.Tags, Pair{tag.Key, Expand(tag.Value, c.Vars())})
	}
	if t.Kind == PTY {
		l.Presentation = a.Presentation(t)
		l.DisplayName = l.Presentation.Name
		if !l.Presentation.Main && a.BusIdentity() != string(t.RuntimeID) {
			l.DisplayName = a.BusIdentity()
		}
	}
	return l, nil
}

func (c Context) overlay(a *Agent, t *Task) (env Pairs, unset []string) {
	const ownVariables = 8
	env = make(Pairs, 0, ownVariables+len(t.Env))
	env.Set(EnvCatalog, c.Catalog)
	env.Set(EnvBusRoot, c.busRoot())
	env.Set(EnvHooks, c.HooksRoot)
	if t.Kind == PTY {
		env.Set("TERM", "xterm-256color")
	}
	vars := c.Vars()
	for _, p := range t.Env {
		env.Set(p.Key, Expand(p.Value, vars))
	}
	env.Set(EnvPTYRoot, c.PTYRoot)
	env.Set(EnvAgent, string(a.ID))
	env.Set(EnvDeclaration, a.Source.Path)
	if t.Kind == Exec {
		env.Set(EnvExecTask, string(t.RuntimeID))
	}
	if env.Delete(EnvLaunch); t.LeaveDaemons {
		env.Set(EnvLaunch, NoLaunch)
	}
	if _, declared := env.Get("NO_COLOR"); !declared && t.Kind == PTY && t.Name == MainTask {
		unset = append(unset, "NO_COLOR")
	}
	if a.Supervisor != "" {
		env.Set(EnvSupervisor, a.Supervisor)
	} else {
		env.Delete(EnvSupervisor)
		unset = append(unset, EnvSupervisor)
	}
	return env, unset
}

// argvVars holds the variables of a task's arguments: those that it will run with.
func (c Context) argvVars(env Pairs, unset []string) Lookup {
	return env.Over(func(name string) (string, bool) {
		if slices.Contains(unset, name) {
			return "", false
		}
		return c.Ambient.get(name)
	})
}

func (c Context) argv(a *Agent, t *Task, vars Lookup) []string {
	switch {
	case t.Derived:
		argv := []string{c.companion(), "ding", "--identity", a.BusIdentity(), "--root", c.busRoot()}
		if a.ExplicitID || a.ExplicitAddress { // The bus identity is then no longer a sure route.
			argv[2], argv[3] = "--agent-id", string(a.ID)
		}
		if a.Source.HostFrom == FromRuntime {
			argv = append(argv, "--host", string(a.Host))
		}
		return argv
	case t.Harness != nil:
		return slices.Concat(c.driver(a, t, t.Harness.Driver), []string{"--"}, t.Harness.provider(vars))
	case a.wraps(t):
		return slices.Concat(c.driver(a, t, a.Deliver.Driver()), []string{"--deliver", string(a.Deliver), "--"}, expandAll(t.Argv, vars))
	case t.Command != "":
		return []string{"sh", "-c", t.Command}
	}
	return expandAll(t.Argv, vars)
}

func (c Context) companion() string { return cmp.Or(c.Companion, c.Self) }

func (c Context) driver(a *Agent, t *Task, d Driver) []string {
	return append([]string{
		c.companion(), "--catalog", c.Catalog, "driver", d.Verb(),
		"--agent-id", string(a.ID), "--runtime-id", string(t.RuntimeID), "--host", string(a.Host),
	}, a.AllowBus.flags()...)
}

// generates reports a launch that runs st2 itself.
func (a *Agent) generates(t *Task) bool { return t.Derived || t.Harness != nil || a.wraps(t) }

// wraps reports an authored launch that runs under a driver, for its mail.
func (a *Agent) wraps(t *Task) bool { return a.Deliver != "" && t.Name == MainTask }

// SessionTags returns every tag that a PTY starts with.
func (l Launch) SessionTags() Pairs {
	tags := slices.Clone(l.Tags)
	set, remove := l.Presentation.Tags()
	for _, key := range remove {
		tags.Delete(key)
	}
	for _, p := range set {
		tags.Set(p.Key, p.Value)
	}
	if l.Keep || l.Task == MainTask || l.Task == DingTask {
		tags.Set("keep", "true") // Their exit record must survive.
	}
	return tags
}

// Presentation is the metadata that st2 keeps up to date on a live PTY. It is
// comparable, and no part of the fingerprint.
type Presentation struct {
	Agent                   AgentID
	BusAddress, Description string
	// Main marks the agent's canonical terminal, the only one whose display
	// name st2 owns. There, an empty Name clears it.
	Main bool
	Name string
	// OwnRole marks another terminal whose role tag is its declaration's.
	OwnRole bool
}

// Presentation returns the owned metadata of one of the agent's terminals.
func (a *Agent) Presentation(t *Task) Presentation {
	p := Presentation{Agent: a.ID, BusAddress: a.BusAddress(), Description: a.Description}
	p.Main = t.Name == MainTask && string(t.RuntimeID) == string(a.ID)
	_, tagged := t.Tags.Get("role")
	p.OwnRole = tagged && !p.Main
	if p.Main && a.Name != string(a.ID) {
		p.Name = a.Name
	}
	return p
}

// Tags returns the owned tags that must be present, and those that must not.
func (p Presentation) Tags() (set Pairs, remove []string) {
	role := ""
	if p.Main {
		role = "agent"
	}
	for _, tag := range (Pairs{
		{"agent.actor.address", p.BusAddress},
		{"agent.actor.id", string(p.Agent)},
		{"agent.actor.path", ""},
		{"agent.presentation.description", p.Description},
		{"agent.presentation.schema", "2"},
		{"role", role},
	}) {
		if tag.Value != "" {
			set = append(set, tag)
		} else if tag.Key != "role" || !p.OwnRole {
			remove = append(remove, tag.Key)
		}
	}
	return set, remove
}
