package author

import (
	"cmp"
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
	stringField   FieldType = "string"
	boolField     FieldType = "bool"
	numberField   FieldType = "u64"
	durationField FieldType = "duration"
	objectField   FieldType = "object"
)

type fieldValue struct {
	FieldSide
	value string
}

// fields collects an agent's values below one address. Absent ones are left out.
type fields struct {
	values map[string]fieldValue
	prefix string
}

var escapeSegment = strings.NewReplacer("~", "~0", "/", "~1").Replace

func (f fields) below(segments ...string) fields {
	for _, s := range segments {
		f.prefix += escapeSegment(s) + "/"
	}
	return f
}

func (f fields) put(name string, t FieldType, value string, isDefault bool) {
	side := FieldSide{Present, t}
	if isDefault {
		side.State = Default
	}
	f.values[f.prefix+escapeSegment(name)] = fieldValue{side, value}
}

func (f fields) text(name, value string) {
	if value != "" {
		f.put(name, stringField, value, false)
	}
}

func (f fields) flag(name string, on bool) { f.put(name, boolField, strconv.FormatBool(on), !on) }

func (f fields) object(name string, value any) {
	text, _ := json.Marshal(value) // Plain data always encodes.
	if string(text) != "null" {
		f.put(name, objectField, canonicalJSON(string(text)), false)
	}
}

func (f fields) pairs(name string, pairs spec.Pairs) {
	for _, p := range pairs {
		f.below(name).put(p.Key, stringField, p.Value, false)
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

// fieldsOf lists everything that a declaration says. a may be nil.
func fieldsOf(a *spec.Agent) map[string]fieldValue {
	if a == nil {
		return nil
	}
	f := fields{values: map[string]fieldValue{}}.below("", agentsDir, string(a.Host), string(a.Identity))
	if a.ExplicitID {
		f.text("id", string(a.ID))
	}
	if a.ExplicitAddress {
		f.text("address", string(a.Address))
	}
	f.text("identity", string(a.Identity))
	f.text("host", string(a.Host))
	f.text("name", a.Name)
	f.text("description", a.Description)
	f.text("role", a.Role)
	f.put("type", stringField, "service", true)
	f.text("workspace", a.Workspace)
	f.text("supervisor", a.Supervisor)
	f.flag("retired", a.Desired.State == spec.Retired)
	f.put("desired-state", stringField, string(a.Desired.State), a.Desired.State == spec.Running)
	f.below("desired-state").text("reason", a.Desired.Reason)
	f.flag("keep", a.Keep)
	f.text("delivery", string(a.Deliver))
	f.text("session-driver", string(a.Driver))
	f.object("delivery-readiness", a.Readiness)
	f.object("driver", a.Harness)
	f.object("allow-bus", a.AllowBus)
	f.below("restart").restart(a.Restart)
	for _, r := range a.Resources {
		f.below("resources", r.Name).resource(r)
	}
	for _, t := range a.Tasks {
		f.below("tasks", string(t.Kind), t.Name).task(t, a.Workspace)
	}
	for i, op := range a.Render {
		f.below("render", strconv.Itoa(i)).render(op)
	}
	return f.values
}

func (f fields) restart(r spec.Restart) {
	usual := spec.DefaultRestart()
	f.put("attempts", numberField, strconv.Itoa(r.Attempts), r.Attempts == usual.Attempts)
	f.put("interval-ms", durationField, r.Interval.String(), r.Interval == usual.Interval)
	f.put("delay-ms", durationField, r.Delay.String(), r.Delay == usual.Delay)
	f.put("mode", stringField, string(r.Mode), r.Mode == usual.Mode)
}

func (f fields) resource(r spec.Resource) {
	f.text("uri", r.URI)
	f.text("_tag", r.Tag)
	f.text("reason", r.Reason)
	f.text("inactive-reason", r.InactiveReason)
	f.object("selector", r.Selector)
}

func (f fields) task(t spec.Task, workspace string) {
	f.text("kind", string(t.Kind))
	f.flag("derived", t.Derived)
	f.text("id", string(t.RuntimeID))
	f.text("command", t.Command)
	if t.Argv != nil {
		f.put("argv", objectField, "", false)
	}
	for i, word := range t.Argv {
		f.below("argv").put(strconv.Itoa(i), stringField, word, false)
	}
	cwd := cmp.Or(t.Cwd, workspace)
	f.put("cwd", stringField, cwd, cwd == workspace)
	f.pairs("tags", t.Tags)
	f.pairs("env", t.Env)
	for i, path := range t.EnvFiles {
		f.below("env-file").text(strconv.Itoa(i), path)
	}
	f.flag("keep", t.Keep)
	f.put("lifecycle", stringField, string(t.Lifecycle), t.Lifecycle == spec.Service)
}

func (f fields) render(op spec.RenderOp) {
	f.text("kind", string(op.Kind))
	f.text("source", op.Source)
	f.text("destination", op.Dest)
	switch op.Kind {
	case spec.RenderGitExclude:
		f.text("path", op.Content)
		return
	case spec.RenderEnsureLine:
		f.put("line", stringField, op.Content, false)
	case spec.RenderJSONUpsert:
		f.text("content", canonicalJSON(op.Content))
	case spec.RenderFile:
		f.put("content", stringField, op.Content, false)
	case spec.RenderCopy:
	}
	if op.UnionArrays {
		f.text("arrays", "union")
	}
	f.flag("executable", op.Executable)
}
