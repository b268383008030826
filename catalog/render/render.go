// Package render prepares agents' workspaces. It works out every file first,
// and writes none if one is tracked by Git, lies outside the workspace or is
// wanted otherwise by another agent.
package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// Change is one operation that altered something.
type Change struct {
	Kind spec.RenderKind
	// Dest is the destination, or the pattern of a git-exclude.
	Dest string
}

var verbs = map[spec.RenderKind]string{
	spec.RenderCopy: "copied", spec.RenderFile: "wrote", spec.RenderJSONUpsert: "upserted",
	spec.RenderEnsureLine: "ensured", spec.RenderGitExclude: "excluded",
}

func (c Change) String() string { return verbs[c.Kind] + " " + c.Dest }

// Result is what became of one agent's plan. With Err set, it must not be launched.
type Result struct {
	Agent    *spec.Agent
	Changes  []Change
	Warnings []string
	Err      error
	// Unverified marks an Err that installing the hooks would help.
	Unverified bool
}

// Renderer renders the agents of one host. It remembers who owns which file,
// so rendering one agent plans only those that share a file with it.
type Renderer struct {
	FS   fsys.FS
	Git  Git
	Host spec.Host
	// HookSet is the folder of this binary's hooks.
	HookSet string
	// VerifyHooks is asked at most once a call, and only if an agent needs hooks.
	VerifyHooks func() error
	// DryRun makes every check, but writes nothing and reports no change.
	DryRun bool
	// Launching makes a harness need what its driver does, whatever its plan: hooks and a readiness.
	Launching bool

	mu     sync.Mutex
	fleet  *spec.Fleet
	claims map[*spec.Agent][]string
	owners map[string][]*spec.Agent
}

func renders(a *spec.Agent, host spec.Host) bool {
	return a.Host == host && a.Desired.State == spec.Running
}

// Render returns a Result for each of the agents that should run on the host.
func (r *Renderer) Render(fleet *spec.Fleet, agents []*spec.Agent, c spec.Context) (results []Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.HookSet = cmp.Or(r.HookSet, c.HookSet)
	planOf := memo(planner{fs: r.FS, context: c}.plan)
	r.index(fleet, agents, planOf)
	conflictAt := memo(func(path string) error { return conflict(path, r.owners[path], planOf) })
	verifyHooks := sync.OnceValue(r.VerifyHooks)
	for _, a := range agents {
		if !renders(a, r.Host) {
			continue
		}
		p := planOf(a)
		result := Result{Agent: a, Err: errors.Join(c.CheckActor(a), errors.Join(p.faults...))}
		if r.Launching {
			result.Err = errors.Join(a.CheckDelivery(), result.Err)
		}
		for _, path := range p.paths() {
			result.Err = errors.Join(result.Err, conflictAt(path))
		}
		if (p.needsHooks || r.Launching && a.Harness != nil) && verifyHooks() != nil {
			result.Err, result.Unverified = errors.Join(verifyHooks(), result.Err), true
		}
		if result.Err == nil && len(a.Render) > 0 {
			result.Err = r.apply(p, &result)
		}
		results = append(results, result)
	}
	return results
}

func memo[K comparable, V any](compute func(K) V) func(K) V {
	known := map[K]V{}
	return func(key K) V {
		value, ok := known[key]
		if !ok {
			value = compute(key)
			known[key] = value
		}
		return value
	}
}

// index brings the owners up to date with the fleet and with the agents' plans.
func (r *Renderer) index(fleet *spec.Fleet, agents []*spec.Agent, planOf func(*spec.Agent) *plan) {
	if r.fleet == nil {
		r.fleet, r.claims, r.owners = new(spec.Fleet), map[*spec.Agent][]string{}, map[string][]*spec.Agent{}
	}
	removed, added := fleet.Since(r.fleet)
	r.fleet = fleet
	for _, a := range removed {
		r.unclaim(a)
	}
	for _, a := range agents {
		if paths, known := r.claims[a]; known && !slices.Equal(paths, planOf(a).paths()) {
			r.unclaim(a)
			added = append(added, a)
		}
	}
	for _, a := range added {
		if len(a.Render) == 0 || !renders(a, r.Host) {
			continue
		}
		r.claims[a] = planOf(a).paths()
		for _, path := range r.claims[a] {
			at, _ := slices.BinarySearchFunc(r.owners[path], a, spec.CompareAgents)
			r.owners[path] = slices.Insert(r.owners[path], at, a)
		}
	}
}

func (r *Renderer) unclaim(a *spec.Agent) {
	for _, path := range r.claims[a] {
		if r.owners[path] = slices.DeleteFunc(r.owners[path], func(owner *spec.Agent) bool { return owner == a }); len(r.owners[path]) == 0 {
			delete(r.owners, path)
		}
	}
	delete(r.claims, a)
}

func (r *Renderer) apply(p *plan, result *Result) error {
	if info, err := r.FS.Stat(p.workspace); err != nil || !info.Mode.IsDir() {
		return fmt.Errorf("cannot render: the workspace %s does not exist; create it, or correct the path", p.workspace)
	}
	files, changed, err := r.simulate(p)
	if err != nil {
		return err
	}
	paths := slices.Sorted(maps.Keys(files))
	if err := r.refuseTracked(paths); err != nil || r.DryRun {
		return err
	}
	for _, path := range paths {
		if err := files[path].write(r.FS, path); err != nil {
			return err
		}
	}
	for _, s := range changed {
		result.Changes = append(result.Changes, Change{s.Kind, s.Dest})
	}
	if err := r.exclude(p, result); err != nil {
		result.Warnings = append(result.Warnings, "git-exclude: "+err.Error())
	}
	return nil
}

// simulate returns the files that must be written, and the steps that make them so.
func (r *Renderer) simulate(p *plan) (files map[string]file, changed []step, err error) {
	before, files := map[string]file{}, map[string]file{}
	for _, s := range p.steps {
		old, seen := files[s.path]
		if !seen {
			if old, err = readFile(r.FS, s.path); err != nil {
				return nil, nil, err
			}
			before[s.path] = old
		}
		for other := range files {
			if other != s.path && (within(other, s.path) || within(s.path, other)) {
				return nil, nil, fmt.Errorf("cannot render both %s and %s: one is inside the other", other, s.path)
			}
		}
		if files[s.path], err = s.applyTo(old); err != nil {
			return nil, nil, err
		}
		if !files[s.path].same(old) {
			changed = append(changed, s)
		}
	}
	maps.DeleteFunc(files, func(path string, f file) bool { return f.same(before[path]) })
	return files, slices.DeleteFunc(changed, func(s step) bool { return !files[s.path].exists }), nil
}

func (r *Renderer) refuseTracked(paths []string) error {
	byCheckout := map[string][]string{}
	for _, path := range paths {
		if root := checkout(r.FS, filepath.Dir(path)); root != "" {
			byCheckout[root] = append(byCheckout[root], strings.TrimPrefix(path[len(root):], "/"))
		}
	}
	for _, root := range slices.Sorted(maps.Keys(byCheckout)) {
		tracked, err := r.Git.Tracked(root, byCheckout[root])
		if err != nil {
			return err
		}
		if len(tracked) > 0 {
			return fmt.Errorf("cannot change the Git-tracked %s in %s: render to an untracked file", strings.Join(tracked, ", "), root)
		}
	}
	return nil
}

func (r *Renderer) exclude(p *plan, result *Result) error {
	if len(p.excludes) == 0 {
		return nil
	}
	root := checkout(r.FS, p.workspace)
	if root == "" {
		return fmt.Errorf("%s is not in a Git repository", p.workspace)
	}
	if _, missing, err := r.withPatterns(usualExcludeFile(r.FS, root), p.excludes); err == nil && len(missing) == 0 {
		return nil
	}
	path, err := r.Git.ExcludeFile(root)
	if err != nil {
		return err
	}
	if target, err := r.FS.Resolve(path); err == nil {
		path = target // A symlink stays one.
	}
	f, added, err := r.withPatterns(path, p.excludes)
	if err != nil || len(added) == 0 {
		return err
	}
	if err = f.write(r.FS, path); err == nil {
		result.Changes = append(result.Changes, added...)
	}
	return err
}

func (r *Renderer) withPatterns(path string, patterns []string) (f file, added []Change, err error) {
	if f, err = readFile(r.FS, path); !f.exists {
		f.mode = 0o644
	}
	for _, pattern := range patterns {
		if data := ensureLine(f.data, pattern); !bytes.Equal(data, f.data) {
			f.data, added = data, append(added, Change{spec.RenderGitExclude, pattern})
		}
	}
	return f, added, err
}
