package catalog

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/st2/st2/catalog/spec"
)

// Change says how a snapshot differs from the one before it.
type Change struct {
	// Changed lists, sorted, every ID with a declaration that is new, different
	// or gone. Appeared and Vanished are the parts of it that had none before,
	// and that have none now.
	Changed, Appeared, Vanished []spec.AgentID
	Settings, Issues            bool
	// Templates is set when Refresh was given a path in _templates.
	Templates bool
}

// Any reports whether anything differs.
func (c Change) Any() bool { return len(c.Changed) > 0 || c.Settings || c.Issues || c.Templates }

// with replaces files by path, nil standing for none. It looks at no others.
func (s *Snapshot) with(files map[string]*File) (*Snapshot, Change) {
	next := *s
	var change Change
	var removed, added []*spec.Agent
	settingsPath := filepath.Join(s.Root, SettingsFile)
	for path, file := range files {
		if path == settingsPath {
			next.Settings, next.SettingsErr = settingsOf(file)
			change.Settings = !reflect.DeepEqual(s.Settings, next.Settings) || (s.SettingsErr == nil) != (next.SettingsErr == nil)
		}
		var agents []*spec.Agent
		var note *File
		if file != nil {
			agents = file.Agents
			if len(file.Issues) > 0 || file.link {
				note = file
			}
		}
		if old := s.noted[path]; old != note && !reflect.DeepEqual(old, note) {
			if !change.Issues {
				next.noted, change.Issues = make(map[string]*File, len(s.noted)), true
				maps.Copy(next.noted, s.noted)
			}
			if next.noted[path] = note; note == nil {
				delete(next.noted, path)
			}
		}
		gone, fresh := difference(s.Fleet.InFile(path), agents)
		removed, added = append(removed, gone...), append(added, fresh...)
	}
	if len(removed)+len(added) > 0 {
		next.Fleet = s.Fleet.With(removed, added)
	}
	for _, a := range slices.Concat(removed, added) {
		change.Changed = append(change.Changed, a.ID)
	}
	return &next, change
}

// difference leaves out the declarations that read as before, so that they
// keep their pointers.
func difference(before, after []*spec.Agent) (gone, fresh []*spec.Agent) {
	if len(before) == 0 {
		return nil, after
	}
	for i := range max(len(before), len(after)) {
		if i < len(before) && i < len(after) && reflect.DeepEqual(before[i], after[i]) {
			continue
		}
		if i < len(before) {
			gone = append(gone, before[i])
		}
		if i < len(after) {
			fresh = append(fresh, after[i])
		}
	}
	return gone, fresh
}

func (c *Change) classify(before, after *spec.Fleet) {
	slices.Sort(c.Changed)
	c.Changed = slices.Compact(c.Changed)
	for _, id := range c.Changed {
		if len(before.WithID(id)) == 0 {
			c.Appeared = append(c.Appeared, id)
		} else if len(after.WithID(id)) == 0 {
			c.Vanished = append(c.Vanished, id)
		}
	}
}
