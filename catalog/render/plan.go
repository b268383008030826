package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

const maxFileBytes = 64 << 20

// step is an operation with its operands expanded and its source read.
type step struct {
	spec.RenderOp
	// path is Dest with every symlink followed.
	path    string
	content []byte
}

// plan is all that one agent wants of its workspace.
type plan struct {
	workspace  string
	steps      []step
	excludes   []string
	needsHooks bool
	faults     []error
}

// planner reads, and never writes.
type planner struct {
	fs      fsys.FS
	context spec.Context
	// lenient, if set, says which missing sources are no fault.
	lenient func(a *spec.Agent, source string) bool
}

func (pl planner) plan(a *spec.Agent) *plan {
	p := &plan{workspace: pl.context.Workspace(a)}
	if len(a.Render) == 0 {
		return p
	}
	if p.workspace == "" {
		p.faults = append(p.faults, fmt.Errorf("line %d: cannot render without a workspace: declare one", a.Render[0].Line))
	} else if resolved, err := pl.fs.Resolve(p.workspace); err == nil {
		p.workspace = resolved
	}
	vars := pl.context.RenderVars(a)
	noting := func(name string) (string, bool) {
		value, ok := vars(name)
		// By value too, since a declared variable can be built on $ST_HOOKS.
		p.needsHooks = p.needsHooks || name == spec.EnvHooks || pl.context.HookSet != "" && strings.Contains(value, pl.context.HookSet)
		return value, ok
	}
	for _, op := range a.Render {
		if err := pl.add(p, a, op, noting); err != nil {
			p.faults = append(p.faults, fmt.Errorf("line %d: %w", op.Line, err))
		}
	}
	return p
}

func (pl planner) add(p *plan, a *spec.Agent, op spec.RenderOp, vars spec.Lookup) (err error) {
	if op.Invalid != "" {
		return errors.New(op.Invalid)
	}
	text := spec.Expand(op.Content, vars)
	if op.Kind == spec.RenderGitExclude {
		p.excludes = append(p.excludes, text)
		return nil
	}
	s := step{RenderOp: op, content: []byte(text)}
	s.Dest = spec.Expand(op.Dest, vars)
	if s.path, err = pl.destination(p.workspace, s.Dest); err != nil {
		return fmt.Errorf("cannot render to %q: %w", s.Dest, err)
	}
	switch op.Kind {
	case spec.RenderCopy:
		s.content, err = pl.source(a, spec.Expand(op.Source, vars))
	case spec.RenderJSONUpsert:
		if err = json.Unmarshal([]byte(op.Content), new(json.RawMessage)); err != nil {
			err = fmt.Errorf("json-upsert %q is not valid JSON: %w", s.Dest, err)
		} else if !json.Valid(s.content) {
			err = fmt.Errorf("json-upsert %q is not valid JSON once expanded: a variable holds a quote, backslash or line break", s.Dest)
		}
	}
	p.steps = append(p.steps, s)
	return err
}

func within(folder, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// destination follows symlinks, so long as they stay in the workspace.
func (pl planner) destination(workspace, dest string) (string, error) {
	parts := strings.Split(dest, "/")
	if filepath.IsAbs(dest) || filepath.Clean(dest) == "." || slices.Contains(parts, "..") {
		return "", errors.New("a destination must be a non-empty relative path without '..'")
	}
	if workspace == "" {
		return dest, nil
	}
	path := workspace
	for _, part := range parts {
		path = filepath.Join(path, part)
		if info, err := pl.fs.Lstat(path); err != nil || info.Mode&fs.ModeSymlink == 0 {
			continue // Reading the file reports any trouble.
		}
		target, err := pl.fs.Resolve(path)
		if err != nil || !within(workspace, target) {
			return "", fmt.Errorf("the symlink %s is broken or leaves the workspace: remove it, or render elsewhere", path)
		}
		path = target
	}
	return path, nil
}

func (pl planner) source(a *spec.Agent, source string) ([]byte, error) {
	places := []string{source}
	if !filepath.IsAbs(source) {
		places = []string{filepath.Join(pl.context.Catalog, source), filepath.Join(a.Source.Dir, source)}
	}
	for _, path := range places {
		if f, err := readFile(pl.fs, path); err != nil || f.exists {
			return f.data, err
		}
	}
	if pl.lenient != nil && pl.lenient(a, source) {
		return []byte(source), nil
	}
	return nil, fmt.Errorf("copy source %q does not exist: looked for %s", source, strings.Join(slices.Compact(places), " and "))
}

func (p *plan) paths() []string {
	if len(p.faults) > 0 {
		return nil // It writes nothing, so it is in nobody's way.
	}
	paths := make([]string, len(p.steps))
	for i, s := range p.steps {
		paths[i] = s.path
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (p *plan) stepsOn(path string) []step {
	return slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return s.path != path })
}

func (s step) replacesFile() bool { return s.Kind == spec.RenderCopy || s.Kind == spec.RenderFile }

func (s step) equal(t step) bool {
	return (s.Kind == t.Kind || s.replacesFile() && t.replacesFile()) &&
		s.Executable == t.Executable && s.UnionArrays == t.UnionArrays && bytes.Equal(s.content, t.content)
}

// conflict is nil if all of a file's owners want the same of it.
func conflict(path string, owners []*spec.Agent, planOf func(*spec.Agent) *plan) error {
	var first []step
	var ids []string
	differ := false
	for _, a := range owners {
		if p := planOf(a); len(p.faults) == 0 {
			if steps := p.stepsOn(path); len(steps) > 0 {
				if first == nil {
					first = steps
				}
				ids, differ = append(ids, string(a.ID)), differ || !slices.EqualFunc(first, steps, step.equal)
			}
		}
	}
	if !differ {
		return nil
	}
	slices.Sort(ids)
	return fmt.Errorf("conflicting render ownership for %s: agents %s want different content; make it the same, or give each its own workspace",
		path, strings.Join(ids, ", "))
}
