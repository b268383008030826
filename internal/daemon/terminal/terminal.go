// Package terminal is the two ways in which the supervisor reaches PTYs: its
// own holders directly, or another pty through that one's command line.
package terminal

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/client"
)

// Program is the pty that st2 uses.
type Program struct {
	Path string
	// Native means that it is st2's own companion.
	Native bool
}

// Find returns the pty to use.
func Find() Program {
	path, native := client.FindProgram()
	return Program{Path: path, Native: native}
}

// Sessions returns the sessions of a root. scopes is asked only for a launch.
func (p Program) Sessions(root string, scopes func() *proc.Scopes) effects.Terminals {
	if p.Native {
		return native{scoped: scopes, path: p.Path, client: client.New(root)}
	}
	return foreign{scoped: scopes, path: p.Path, root: root}
}

// scoped puts launches in systemd scopes, where those work.
type scoped func() *proc.Scopes

func (s scoped) Unit(id spec.RuntimeID) string { return string(s().NewUnit(string(id))) }

func (s scoped) wrapper(unit string) []string { return s().Wrapper(proc.Unit(unit)) }

// patch is a change to a session's presentation, in which nil removes.
type patch struct {
	// DisplayName is left out for a terminal whose name st2 does not own.
	DisplayName **string           `json:"displayName,omitempty"`
	Tags        map[string]*string `json:"tags"`
}

func patchFor(p spec.Presentation) patch {
	set, remove := p.Tags()
	out := patch{Tags: map[string]*string{}}
	for _, key := range remove {
		out.Tags[key] = nil
	}
	for _, tag := range set {
		out.Tags[tag.Key] = &tag.Value
	}
	if p.Main {
		out.DisplayName = new(*string)
		if p.Name != "" {
			*out.DisplayName = &p.Name
		}
	}
	return out
}
