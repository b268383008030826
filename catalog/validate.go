package catalog

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// The names under which reports cite these rules.
const (
	ValidateSchema = "st2.validate.v2"
	PolicyProfile  = "st2.core+catalog.v1"
)

// Rigour says how much a validation demands.
type Rigour int

// Each rigour adds to the one before.
const (
	// Errors leaves out the warnings.
	Errors Rigour = iota
	// Ordinary applies the graph rules only once some declaration has an id.
	Ordinary
	// Complete always applies them, and refuses whatever might hide a declaration.
	Complete
	// Admission wants every agent pinned to a host, and checks each as its own
	// host would. A transaction must pass it.
	Admission
)

type validator struct {
	*Snapshot
	fs     fsys.FS
	ctx    spec.Context
	rigour Rigour
	issues Issues
	// paths remembers what each declared path turned out to be.
	paths                  map[string]pathState
	workspaces, envChecked map[string]bool
}

// Validate returns every issue, in path order. It writes nothing.
func (s *Snapshot) Validate(f fsys.FS, ctx spec.Context, rigour Rigour) Issues {
	if s.Spec {
		return nil // Its parser has refused all that could be wrong.
	}
	v := &validator{Snapshot: s, fs: f, ctx: ctx, rigour: rigour, paths: map[string]pathState{}, envChecked: map[string]bool{}}
	v.files()
	v.profiles()
	v.uniqueness()
	for _, a := range s.Fleet.Agents() {
		v.launches(a)
		v.delivery(a)
		v.places(a)
	}
	v.renders()
	if rigour == Ordinary || rigour == Complete {
		v.skipped()
	}
	if s.Fleet.HasExplicitIDs() {
		v.sharedFolders()
	}
	if rigour >= Complete || s.Fleet.HasExplicitIDs() {
		v.graph()
	} else {
		v.danglingSupervisors()
	}
	if rigour == Errors {
		v.issues = v.issues.Errors()
	}
	return v.issues.sorted()
}

// Admit is Validate at the rigour of admission.
func (s *Snapshot) Admit(f fsys.FS, ctx spec.Context) Issues { return s.Validate(f, ctx, Admission) }

func (v *validator) add(severity Severity, code Code, a *spec.Agent, format string, args ...any) {
	v.issues = append(v.issues, Issue{
		Severity: severity, Code: code, Path: v.Rel(a.Source.Path), Agent: a.Identity,
		Message: fmt.Sprintf("line %d: %s", a.Source.Line, fmt.Sprintf(format, args...)),
	})
}

func (v *validator) addAt(code Code, rel, format string, args ...any) {
	v.issues = append(v.issues, Issue{Severity: Error, Code: code, Path: rel, Message: fmt.Sprintf(format, args...)})
}

// local reports whether the agent's host is one whose machine may be examined.
func (v *validator) local(a *spec.Agent) bool { return a.Host == v.Host || v.rigour == Admission }

func (v *validator) files() {
	for _, file := range v.noted {
		if v.rigour >= Complete && file.link {
			v.link(file)
			continue
		}
		var shape, parse bool
		for _, issue := range file.Issues {
			switch issue.Code {
			case CatalogIncomplete:
				if v.rigour >= Complete {
					issue.Severity = Error
				}
			case UnknownTaskKind, UnexpectedTopLevelNode, DeclarationShape:
				shape = true
			case ParseError:
				parse = true
			}
			v.issues = append(v.issues, issue)
		}
		if shape && !parse {
			v.addAt(ParseError, file.Rel, "none of this file's agents can load until that is fixed")
		}
	}
}

func (v *validator) link(file *File) {
	if IsCandidate(filepath.Base(file.Path)) {
		v.addAt(CatalogIncomplete, file.Rel, symlinkMessage)
		return
	}
	target, err := v.fs.Resolve(file.Path)
	if err != nil || target == v.Root || Inside(v.Root, target) {
		return
	}
	if info, err := v.fs.Stat(target); err == nil && info.Mode.IsDir() && !v.isWorkspace(file.Path) {
		v.addAt(CatalogIncomplete, file.Rel, "this symlink leads to a folder outside the catalog, which is never searched: move the folder here, or remove the link")
	}
}

func (v *validator) isWorkspace(path string) bool {
	if v.workspaces == nil {
		v.workspaces = map[string]bool{}
		for _, a := range v.Fleet.Agents() {
			v.workspaces[v.ctx.Workspace(a)] = true
		}
	}
	return v.workspaces[path]
}

func (v *validator) profiles() {
	for _, p := range v.Settings.Profiles {
		path := p.Module(v.Root, v.ctx.Ambient)
		reserved := slices.ContainsFunc(strings.Split(filepath.Dir(v.Rel(path)), "/"), func(name string) bool {
			return name == ControlDir || name == ".git" || name == PTYDir || name == ".workspace" || slices.Contains(stateDirs, name)
		})
		fail := func(why string) {
			v.addAt(ProfileModule, SettingsFile, "the module of profile %q, %s, %s", p.Scheme, path, why)
		}
		switch info, err := v.fs.Lstat(path); {
		case !Inside(v.Root, path) && !filepath.IsAbs(spec.Expand(p.Wasm, v.ctx.Vars())):
			fail("leaves the catalog: give an absolute path")
		case Inside(v.Root, path) && reserved:
			fail("lies in a control or state folder: move it")
		case err != nil:
			fail("cannot be read: " + cause(err))
		case !info.Mode.IsRegular():
			fail("must be a regular file, not a link")
		case info.Size > spec.MaxModuleBytes:
			fail(fmt.Sprintf("is larger than %d MiB", spec.MaxModuleBytes>>20))
		}
	}
}
