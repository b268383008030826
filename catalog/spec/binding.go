package spec

import (
	"encoding/json"
	"strings"
)

// Resource binds a name to a URI whose meaning st2 leaves to others. Its JSON
// form leaves out whatever was not declared.
type Resource struct {
	Name           string          `json:"name"`
	Tag            string          `json:"_tag,omitempty"`
	URI            string          `json:"uri"`
	Reason         string          `json:"reason,omitempty"`
	InactiveReason string          `json:"inactive_reason,omitempty"`
	Selector       json.RawMessage `json:"selector,omitempty"`
}

// Scheme is the key of the resource's profile.
func (r Resource) Scheme() string {
	scheme, _, _ := strings.Cut(r.URI, ":")
	return scheme
}

// RenderKind names a render operation.
type RenderKind string

// The render operations.
const (
	RenderCopy       RenderKind = "copy"
	RenderFile       RenderKind = "file"
	RenderJSONUpsert RenderKind = "json-upsert"
	RenderEnsureLine RenderKind = "ensure-line"
	RenderGitExclude RenderKind = "git-exclude"
)

// RenderOp is one step of a render plan. Its operands are not yet expanded.
type RenderOp struct {
	Kind RenderKind
	// Source is set for copy, and Dest for all but git-exclude.
	Source, Dest string
	// Content is the text, the JSON, the line, or one git-exclude pattern.
	Content    string
	Executable bool
	// UnionArrays makes json-upsert append to arrays rather than replace them.
	UnionArrays bool
	// Line is where the operation is written.
	Line int
	// Invalid says why the operation cannot be understood. A plan that holds
	// one must fail, but its agent still loads and still gets mail.
	Invalid string
}
