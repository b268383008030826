package catalog

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/st2/st2/catalog/spec"
)

// FieldSide is what a diff reveals of a field on one side: never its value.
type FieldSide struct {
	State FieldState `json:"state"`
	Type  FieldType  `json:"type"`
}

// FieldState says whether a field has a value of its own.
type FieldState string

// A field that spells out its default counts as default.
const (
	Absent  FieldState = "absent"
	Default FieldState = "default"
	Present FieldState = "present"
)

// FieldType is the type of a field's value.
type FieldType string

const (
	stringField FieldType = "string"
	boolField   FieldType = "bool"
	numberField FieldType = "u64"
	lengthField FieldType = "duration"
	objectField FieldType = "object"
)

// FieldValue compares equal for equal values, and does not reveal them.
type FieldValue struct {
	FieldSide
	value string
}

// values collects an agent's values below one address. Absent ones are left out.
type values struct {
	all       map[string]FieldValue
	prefix    string
	workspace string
}

var escapeSegment = strings.NewReplacer("~", "~0", "/", "~1").Replace

func (v values) below(segments ...string) values {
	for _, s := range segments {
		v.prefix += escapeSegment(s) + "/"
	}
	return v
}

func (v values) put(name string, t FieldType, value string, isDefault bool) {
	side := FieldSide{Present, t}
	if isDefault {
		side.State = Default
	}
	v.all[v.prefix+escapeSegment(name)] = FieldValue{side, value}
}

func (v values) text(name, value string) {
	if value != "" {
		v.put(name, stringField, value, false)
	}
}

func (v values) textIf(written bool, name, value string) {
	if written {
		v.text(name, value)
	}
}

func (v values) list(name string, items []string) {
	for i, item := range items {
		v.below(name).put(strconv.Itoa(i), stringField, item, false)
	}
}

func (v values) flag(name string, on bool) { v.put(name, boolField, strconv.FormatBool(on), !on) }

func (v values) object(name string, value any) {
	text, _ := json.Marshal(value) // Plain data always encodes.
	if string(text) != "null" {
		v.put(name, objectField, canonicalJSON(string(text)), false)
	}
}

func (v values) pairs(name string, pairs spec.Pairs) {
	for _, p := range pairs {
		v.below(name).put(p.Key, stringField, p.Value, false)
	}
}

// canonicalJSON spells equal values alike. Anything else stays as it is.
func canonicalJSON(text string) string {
	var value any
	in := json.NewDecoder(strings.NewReader(text))
	in.UseNumber()
	if !json.Valid([]byte(text)) || in.Decode(&value) != nil {
		return text
	}
	out, _ := json.Marshal(value)
	return string(out)
}

// ValuesOf lists, by address, everything that a declaration says. a may be nil.
func ValuesOf(a *spec.Agent) map[string]FieldValue {
	if a == nil {
		return nil
	}
	v := values{all: map[string]FieldValue{}, workspace: a.Workspace}.below("", AgentsDir, string(a.Host), string(a.Identity))
	showAll(v, agentFields, a)
	for i := range a.Tasks {
		t := &a.Tasks[i]
		v := v.below("tasks", string(t.Kind), t.Name)
		v.text("kind", string(t.Kind))
		v.flag("derived", t.Derived)
		showAll(v, taskFields, t)
	}
	return v.all
}

// inTasks is the show of a field whose whole effect is on the agent's tasks.
func inTasks(values, *spec.Agent) {}

func (v values) desired(a *spec.Agent) {
	v.put("desired-state", stringField, string(a.Desired.State), a.Desired.State == spec.Running)
	v.below("desired-state").text("reason", a.Desired.Reason)
}

func (v values) resources(a *spec.Agent) {
	for _, r := range a.Resources {
		v.below("resources", r.Name).resource(r)
	}
}

func (v values) renders(a *spec.Agent) {
	for i, op := range a.Render {
		v.below("render", strconv.Itoa(i)).render(op)
	}
}

func (v values) resource(r spec.Resource) {
	v.text("uri", r.URI)
	v.text("_tag", r.Tag)
	v.text("reason", r.Reason)
	v.text("inactive-reason", r.InactiveReason)
	v.object("selector", r.Selector)
}

func (v values) argv(t *spec.Task) {
	if t.Argv != nil {
		v.put("argv", objectField, "", false)
	}
	v.list("argv", t.Argv)
}

func (v values) render(op spec.RenderOp) {
	v.text("kind", string(op.Kind))
	v.text("source", op.Source)
	v.text("destination", op.Dest)
	switch op.Kind {
	case spec.RenderGitExclude:
		v.text("path", op.Content)
		return
	case spec.RenderEnsureLine:
		v.put("line", stringField, op.Content, false)
	case spec.RenderJSONUpsert:
		v.text("content", canonicalJSON(op.Content))
	case spec.RenderFile:
		v.put("content", stringField, op.Content, false)
	case spec.RenderCopy:
	}
	if op.UnionArrays {
		v.text("arrays", "union")
	}
	v.flag("executable", op.Executable)
}
