package catalog

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/render"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/store"
)

// bundleWorkspace is the one relative workspace that a declaration may name.
const bundleWorkspace = ".workspace"

// onHost is a name that must be unique on its host.
type onHost[T ~string] struct {
	host spec.Host
	name T
}

// taken gives key to a if it is free, and otherwise returns the agent that has it.
func taken[K comparable](owners map[K]*spec.Agent, key K, a *spec.Agent) *spec.Agent {
	first := owners[key]
	if first == nil {
		owners[key] = a
	}
	return first
}

// uniqueness blames the later of two declarations.
func (v *validator) uniqueness() {
	archived := map[spec.AgentID]string{}
	for _, tombstone := range archive.Read(v.fs, v.Root).Entries {
		archived[tombstone.AgentID()] = tombstone.Folder
	}
	ids := make(map[spec.AgentID]*spec.Agent, v.Fleet.Len())
	addresses := make(map[onHost[spec.Address]]*spec.Agent, v.Fleet.Len())
	tasks := make(map[onHost[spec.RuntimeID]]*spec.Agent, v.Fleet.Len())
	for _, a := range v.Fleet.Agents() {
		if first := taken(ids, a.ID, a); first != nil {
			v.add(Error, DupID, a, "duplicate agent id '%s', first declared in %s: remove one, or give it an id of its own", a.ID, v.Rel(first.Source.Path))
			continue
		}
		if folder, held := archived[a.ID]; held {
			v.add(Error, DupID, a, "duplicate agent id '%s', which the archive holds in %s: unarchive that agent, or give this one a new id", a.ID, folder)
		}
		if a.Desired.State != spec.Retired {
			if first := taken(addresses, onHost[spec.Address]{a.Host, a.Address}, a); first != nil {
				v.add(Error, DupAddress, a, "duplicate address '%s', first declared in %s: give one of them another address", a.BusAddress(), v.Rel(first.Source.Path))
			}
		}
		for _, t := range a.Tasks {
			if first := taken(tasks, onHost[spec.RuntimeID]{a.Host, t.RuntimeID}, a); first != nil {
				v.add(Error, DupTaskID, a, "task '%s' has the id '%s', like a task in %s: give one of them another id", t.Name, t.RuntimeID, v.Rel(first.Source.Path))
			}
		}
	}
}

func (v *validator) sharedFolders() {
	folders := make(map[string]*spec.Agent, v.Fleet.Len())
	for _, a := range v.Fleet.Agents() {
		if first := taken(folders, a.Source.Dir, a); first != nil && first.ID != a.ID {
			v.add(Warning, SharedFolder, a, "the agent shares its inbox, presence and saved context with '%s': declare each in a folder of its own", first.BusIdentity())
		}
	}
}

func (v *validator) launches(a *spec.Agent) {
	if a.Source.HostFrom == spec.FromRuntime {
		if synced, _ := fsys.Exists(v.fs, filepath.Join(v.Root, SyncDir)); synced || v.rigour == Admission {
			v.add(Error, NoHost, a, "the agent is pinned to no host: declare one")
		}
	}
	if !a.Runnable() {
		v.add(Error, NotRunnable, a, "the agent has nothing to launch: give it a command, argv, a harness block or a task with one")
	}
	if a.SleepAfter > 0 && a.Sleeper() == nil {
		v.add(Warning, IgnoredField, a, "sleep-after is ignored: only a main task that st2 may launch again can sleep, so give the agent one without keep or adopt-only")
	}
	conflict := v.ctx.CheckActor(a)
	if conflict != nil {
		v.add(Error, RenderError, a, "%v", conflict)
	}
	for i := range a.Tasks {
		t := &a.Tasks[i]
		if conflict == nil && t.HasLaunch() {
			if err := v.ctx.CheckLaunch(a, t); err != nil {
				v.add(Error, LaunchCompileError, a, "%v", err)
			}
		}
		if t.Kind != spec.PTY {
			continue
		}
		switch err := store.Root(v.ctx.PTYRoot).CheckID(string(t.RuntimeID)); {
		case errors.Is(err, store.ErrPathTooLong) && v.local(a):
			v.add(Error, SocketPathTooLong, a, "%v", err)
		case errors.Is(err, store.ErrInvalid):
			v.add(Error, LaunchCompileError, a, "%v, in an explicit id if need be", err)
		}
	}
}

func (v *validator) delivery(a *spec.Agent) {
	switch err := a.CheckDelivery(); {
	case err == nil:
	case a.Driver == "":
		v.add(Error, NativeDriverMissing, a, "%v", err)
	default:
		v.add(Error, DeliveryReadinessMissing, a, "%v", err)
	}
}

// pathState is what a stat of a declared path found.
type pathState struct {
	isDir bool
	err   error
}

func (v *validator) stat(path string) pathState {
	state, known := v.paths[path]
	if !known {
		info, err := v.fs.Stat(path)
		state = pathState{info.Mode.IsDir(), err}
		v.paths[path] = state
	}
	return state
}

func (v *validator) places(a *spec.Agent) {
	if a.Workspace != "" {
		v.folder(a, "workspace", a.Workspace)
	}
	for _, t := range a.Tasks {
		if t.Cwd != "" {
			v.folder(a, "the cwd of task '"+t.Name+"'", t.Cwd)
		}
		if len(t.EnvFiles) > 0 && v.local(a) && a.Desired.State != spec.Retired {
			v.envFiles(a, t.EnvFiles)
		}
	}
}

// envFiles reports on each file once, however many tasks read it.
func (v *validator) envFiles(a *spec.Agent, written []string) {
	var paths []string
	for _, file := range written {
		paths = append(paths, v.ctx.Path(a, file))
	}
	if !slices.ContainsFunc(paths, func(path string) bool { return !v.envChecked[path] }) {
		return
	}
	proc.CheckEnvFiles(v.fs, paths, func(path string, literal []int, err error) {
		switch {
		case v.envChecked[path]:
		case v.stat(path).err != nil:
			v.add(Warning, BadPath, a, "env-file %s cannot be read on this host: %s", path, cause(v.stat(path).err))
		case a.Host != v.Host: // That host has a file of its own.
			return
		case err != nil:
			v.add(Error, BadEnvFile, a, "%v", err)
		case len(literal) > 0:
			v.add(Warning, BadEnvFile, a, "env-file %s:%d has an unset variable, a command, a ~ or a quote that stays as written: put the value in single quotes, or write it out",
				path, literal[0])
		}
		v.envChecked[path] = true
	})
}

func (v *validator) folder(a *spec.Agent, field, written string) {
	vars := v.ctx.Vars()
	if unset := spec.Unset(written, vars); len(unset) > 0 {
		v.add(Error, BadPath, a, "%s %q names $%s, which is not set: set it, or write the path out", field, written, unset[0])
		return
	}
	if expanded := spec.Expand(written, vars); !filepath.IsAbs(expanded) && filepath.Clean(expanded) != bundleWorkspace {
		v.add(Error, BadPath, a, "%s %q is relative: start it with /, $HOME or $CATALOG, or use %q", field, written, bundleWorkspace)
		return
	}
	path, severity := v.ctx.Path(a, written), Warning
	if Inside(v.Root, path) {
		severity = Error
	}
	if a.Desired.State == spec.Retired || severity == Warning && !v.local(a) {
		return
	}
	switch state := v.stat(path); {
	case fsys.IsAbsent(state.err):
		v.add(severity, BadPath, a, "%s %s does not exist: create it, or correct the path", field, path)
	case state.err != nil:
		v.add(severity, BadPath, a, "%s %s cannot be examined: %s", field, path, cause(state.err))
	case !state.isDir:
		v.add(severity, BadPath, a, "%s %s is not a folder: correct the path", field, path)
	}
}

func (v *validator) renders() {
	var findings []render.Finding
	if v.rigour < Admission {
		findings = render.Check(v.fs, v.Fleet, v.Host, v.ctx)
	} else {
		for _, host := range v.Fleet.Hosts() {
			findings = append(findings, render.Check(v.fs, spec.NewFleet(v.Fleet.OnHost(host)), host, v.ctx)...)
		}
	}
	for _, f := range findings {
		issue := Issue{Severity: Error, Code: Code(f.Code), Path: v.Rel(f.Agent.Source.Path), Agent: f.Agent.Identity, Message: f.Message}
		if f.Code == render.DanglingImport {
			issue.Severity = Warning
		}
		v.issues = append(v.issues, issue)
	}
}
