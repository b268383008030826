// Package drivers is the table of what runs each harness that spec names.
package drivers

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/claude"
	"github.com/st2/st2/internal/harness/codex"
	"github.com/st2/st2/internal/harness/opencode"
	"github.com/st2/st2/internal/harness/pi"
)

// Entry is one harness.
type Entry struct {
	New harness.NewDriver
	// Homes names the variables that say where its settings and logins are.
	Homes []string
	// Trust is nil if it never asks about a folder.
	Trust *Trust
}

// Of returns the entry of a harness.
func Of(d spec.Driver) Entry {
	return map[spec.Driver]Entry{
		spec.Claude: {New: claude.New, Homes: []string{"CLAUDE_CONFIG_DIR"}, Trust: &Trust{File: ".claude.json", Grant: grantClaude}},
		spec.Codex: {
			New: codex.New, Homes: []string{"CODEX_HOME", "CODEX_SQLITE_HOME"},
			Trust: &Trust{Folder: ".codex", File: "config.toml", Grant: grantCodex},
		},
		spec.Pi: {
			New: pi.New, Homes: []string{"PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"},
			Trust: &Trust{Folder: ".pi/agent", File: "trust.json", Grant: grantPi, Spares: sparedByPi},
		},
		spec.OMP:      {New: pi.New, Homes: []string{"PI_CODING_AGENT_DIR", "PI_CONFIG_DIR", "PI_CONFIG_FILES", "OMP_PROFILE"}},
		spec.OpenCode: {New: opencode.New, Homes: []string{"OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"}},
	}[d]
}
