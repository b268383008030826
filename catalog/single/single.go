// Package single reads single-file specs: a team of agents, and an evaluation
// of it, in one KDL file. Unlike a catalog, a spec allows no unknown node.
package single

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// ErrNotSpec reports a path that holds no spec.
var ErrNotSpec = errors.New("is not an st2 spec")

// File is one spec.
type File struct {
	// Path is the file, and Dir its folder.
	Path, Dir string
	Host      spec.Host
	// Env is every top-level variable.
	Env    spec.Pairs
	Agents []Agent
	Eval   *Eval
	// distinct means that it has a node which no catalog's declaration has.
	distinct bool
}

// Agent is a compact agent. Its dotted label is its ID, PTY ID and mailbox.
type Agent struct {
	ID                             spec.AgentID
	Command, Workspace, Supervisor string
	Name, Description              string
	Env                            spec.Pairs
	// Ding is the companion, if there is one.
	Ding  *Exec
	Execs []Exec
}

// Exec is a task without a terminal. Env already holds what it inherits.
type Exec struct {
	ID      spec.RuntimeID
	Command string
	Env     spec.Pairs
}

// Eval is an evaluation.
type Eval struct {
	Copy       string
	Steps      []Step
	Message    *Message
	MaxTimeout time.Duration
	Judges     []Judge
	// Agents run only in the evaluation.
	Agents               []Agent
	Supervise, Canonical bool
}

// Message is the kickoff.
type Message struct{ From, To, Content string }

// Step is a command that runs before the agents boot.
type Step struct {
	Label, Command, Workspace string
	AllowNonzero              bool
	Env                       spec.Pairs
	Unset                     []string
	Attempts                  int
	Interval                  time.Duration
}

// Judge is one question about the outcome. It has an Exec, an Ask or Checks.
type Judge struct {
	Name    string
	Timeout time.Duration
	// Signal is shown but not scored.
	Signal bool
	Exec   string
	Ask    *Ask
	Checks []Check
}

// Ask puts a question to an agent.
type Ask struct{ Agent, Prompt string }

// CheckKind is what a Check looks for.
type CheckKind string

// The kinds of check.
const (
	Has       CheckKind = "has"
	Lacks     CheckKind = "lacks"
	Field     CheckKind = "field"
	Committed CheckKind = "committed"
)

// Check is a fact about a file in the catalog.
type Check struct {
	Kind CheckKind
	Path string
	// Text is the substring, or the key whose value must be Want.
	Text string
	Want kdl.Value
}

// Open reads the spec at path: a .kdl file, or a folder in which exactly one is a spec.
func Open(f fsys.FS, path string) (*File, error) {
	found, _, err := find(f, path)
	return found, err
}

// Detect is Open for a path that may be a catalog, for which it returns nil.
// A plain list of agents among other declarations is part of a catalog.
func Detect(f fsys.FS, path string) (*File, error) {
	found, candidates, err := find(f, path)
	switch {
	case candidates == namedFile:
		return found, err
	case err != nil:
		return nil, nil
	}
	// Taking a catalog for a spec would leave the rest of its fleet unsupervised.
	if bundles, _ := fsys.Exists(f, filepath.Join(path, "agents")); !found.distinct && (candidates > 1 || bundles) {
		return nil, nil
	}
	return found, nil
}

// namedFile stands for the number of candidates when path is itself the file.
const namedFile = -1

func find(f fsys.FS, path string) (*File, int, error) {
	info, err := f.Stat(path)
	if err != nil {
		return nil, 0, fmt.Errorf("%s %w: %w", path, ErrNotSpec, err)
	}
	if !info.Mode.IsDir() {
		found, err := read(f, path)
		if err != nil {
			err = fmt.Errorf("%s %w: %w", path, ErrNotSpec, err)
		}
		return found, namedFile, err
	}
	entries, err := f.ReadDir(path)
	var specs []*File
	candidates, errs := 0, []error{err}
	for _, e := range entries {
		if filepath.Ext(e.Name) != ".kdl" || e.Type.IsDir() || e.Name[0] == '.' {
			continue
		}
		if candidates++; e.Name == "catalog.kdl" {
			continue
		}
		found, err := read(f, filepath.Join(path, e.Name))
		if errs = append(errs, err); err == nil {
			specs = append(specs, found)
		}
	}
	if len(specs) != 1 {
		err := fmt.Errorf("%s %w: it must hold exactly one, in a top-level .kdl file, and holds %d", path, ErrNotSpec, len(specs))
		return nil, candidates, errors.Join(append([]error{err}, errs...)...)
	}
	return specs[0], candidates, nil
}

func read(f fsys.FS, path string) (*File, error) {
	data, err := f.ReadFile(path, kdl.MaxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Fleet lowers agents to the Agent Spec, as if declared in the catalog at root.
func Fleet(agents []Agent, root string, host spec.Host) *spec.Fleet {
	lowered := make([]*spec.Agent, len(agents))
	for i, a := range agents {
		lowered[i] = &spec.Agent{
			ID: a.ID, ExplicitID: true, Identity: spec.Identity(a.ID), Address: spec.Address(a.ID), Host: host,
			Name: a.Name, Description: a.Description, Supervisor: a.Supervisor, Workspace: a.Workspace,
			Desired: spec.Desired{State: spec.Running}, Restart: spec.DefaultRestart(), Tasks: a.tasks(),
			Source: spec.Source{Dir: root, Format: spec.KDL, Index: i, HostFrom: spec.FromRuntime},
		}
	}
	return spec.NewFleet(lowered)
}
