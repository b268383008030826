package spec

import (
	"path/filepath"
	"slices"
	"time"
)

// Settings is what catalog.kdl says about the catalog as a whole.
type Settings struct {
	// PTYRoot is as written, before expansion.
	PTYRoot string
	// ArchiveAfter is zero when retired agents stay where they are.
	ArchiveAfter              time.Duration
	EscalateAfter, StuckAfter time.Duration
	// OnEscalation is a shell command.
	OnEscalation string
	// MaxStarting is zero when the number of CPUs applies.
	MaxStarting int
	// MaxAwake bounds how many agents with sleep-after run at once on a host. Zero sets no bound.
	MaxAwake int
	Profiles []Profile
	// Checks holds, by name, those that a job may ask for.
	Checks map[string]Check
}

// Check is a shell command whose exit status says whether a job is done.
type Check struct {
	Command string
	Timeout time.Duration
}

// DefaultCheckTimeout bounds a check that declares no timeout.
const DefaultCheckTimeout = 10 * time.Minute

// DefaultSettings applies to whatever catalog.kdl leaves out.
func DefaultSettings() Settings {
	return Settings{EscalateAfter: 10 * time.Minute, StuckAfter: 30 * time.Minute}
}

// CatalogPTYRoot is the catalog's own PTY root, whatever $PTY_ROOT says.
func (s Settings) CatalogPTYRoot(catalog string, ambient Lookup) string {
	if s.PTYRoot == "" {
		return filepath.Join(catalog, "pty")
	}
	return anchor(catalog, Expand(s.PTYRoot, withCatalog(catalog, ambient)))
}

// EffectivePTYRoot is a non-empty $PTY_ROOT, else the catalog's own.
func (s Settings) EffectivePTYRoot(catalog string, ambient Lookup) string {
	if root, _ := ambient.get(EnvPTYRoot); root != "" {
		return root
	}
	return s.CatalogPTYRoot(catalog, ambient)
}

// Profile returns the profile of a URI scheme, or nil.
func (s Settings) Profile(scheme string) *Profile {
	if i := slices.IndexFunc(s.Profiles, func(p Profile) bool { return p.Scheme == scheme }); i >= 0 {
		return &s.Profiles[i]
	}
	return nil
}

// ProfileClass says how changes to a resolved file are announced.
type ProfileClass string

// The profile classes.
const (
	Immediate ProfileClass = "immediate"
	Coalesced ProfileClass = "coalesced"
	Silent    ProfileClass = "silent"
)

// MaxModuleBytes bounds a profile's WebAssembly module.
const MaxModuleBytes = 16 << 20

// Profile gives the URIs of one scheme a local meaning.
type Profile struct {
	Scheme string
	// Wasm is as written, before expansion.
	Wasm        string
	Class       ProfileClass
	NotifyChain bool
}

// Module is the absolute path of the profile's resolver.
func (p Profile) Module(catalog string, ambient Lookup) string {
	return anchor(catalog, Expand(p.Wasm, withCatalog(catalog, ambient)))
}
