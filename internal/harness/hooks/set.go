// Package hooks installs and verifies the files that harnesses run or load.
// A set is named by its content and never changes, so an upgrade cannot pull
// it from under a running agent.
package hooks

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"
)

// Name is what a hook is called: its file's name without the extension.
type Name string

// The hooks. Each script only calls `st2 hook NAME`.
const (
	ClaudeSessionStart Name = "claude-session-start"
	ClaudePreCompact   Name = "claude-pre-compact"
	ClaudeStopFailure  Name = "claude-stop-failure"
	ClaudeObserve      Name = "claude-observe"
	ClaudeWake         Name = "claude-wake"
	ClaudeStatusline   Name = "claude-statusline"
	CodexSessionStart  Name = "codex-session-start"
	CodexPreCompact    Name = "codex-pre-compact"
	CodexStop          Name = "codex-stop"
	PiChannel          Name = "pi-channel"
	OMPChannel         Name = "omp-channel"
)

// ClaudeMCP has no file: the driver tells Claude Code to run `st2 hook claude-mcp`.
const ClaudeMCP Name = "claude-mcp"

// Introduction has none either: a driver runs it, with a catalog, a host and an agent's ID.
const Introduction Name = "agent-introduction"

// File is the hook's name inside a set.
func (n Name) File() string {
	if n == PiChannel || n == OMPChannel {
		return string(n) + ".ts"
	}
	return string(n) + ".sh"
}

// A missing st2 must not keep a harness from starting.
const script = `#!/bin/sh
# Part of an st2 hook set. An edited set fails verification.
[ -x "${ST_BIN-}" ] || ST_BIN=st2
command -v "$ST_BIN" >/dev/null 2>&1 || exit 0
exec "$ST_BIN" hook %s "$@"
`

//go:embed channel.ts
var extension string

// manifest describes a set. Files maps each name to "sha256:<hex>".
type manifest struct {
	Schema    int               `json:"schema"`
	Hookset   string            `json:"hookset"`
	Directory string            `json:"directory"`
	Files     map[string]string `json:"files"`
}

const manifestName = "manifest.json"

type set struct {
	manifest
	content map[string]string
}

var own = sync.OnceValue(func() set {
	content := map[string]string{PiChannel.File(): extension, OMPChannel.File(): extension}
	for _, name := range []Name{
		ClaudeSessionStart, ClaudePreCompact, ClaudeStopFailure, ClaudeObserve, ClaudeWake, ClaudeStatusline,
		CodexSessionStart, CodexPreCompact, CodexStop,
	} {
		content[name.File()] = fmt.Sprintf(script, name)
	}
	files := map[string]string{}
	for name, text := range content {
		files[name] = "sha256:" + digest([]byte(text))
	}
	listing, _ := json.Marshal(files) // Compact, with sorted keys.
	id := "sha256-" + digest(listing)
	return set{manifest{Schema: 1, Hookset: id, Directory: "sets/" + id, Files: files}, content}
})

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// SetID names this binary's set.
func SetID() string { return own().Hookset }

// SetDir is where this binary's set belongs under root. It may not exist.
func SetDir(root string) string { return filepath.Join(root, own().Directory) }

// ReceiptPath is the file that says which set was installed last.
func ReceiptPath(root string) string { return filepath.Join(root, "current.json") }
