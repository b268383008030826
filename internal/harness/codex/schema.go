package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// These bound the work on a schema whose references loop or multiply.
const (
	maxReferenceDepth = 32
	maxExpansions     = 100_000
)

// schema is the part of JSON Schema that decides what a value may be. The
// nested ones stay undecoded until they are needed, and most never are.
type schema struct {
	Ref                 string `json:"$ref"`
	AllOf, AnyOf, OneOf []json.RawMessage
	Type                oneOrMany
	Enum                []json.RawMessage
	Const               json.RawMessage
	Properties          map[string]json.RawMessage
	Required            []string
	Items               json.RawMessage
	Pattern             string
	MaxLength, MaxItems json.Number
	Definitions         map[string]json.RawMessage
}

type oneOrMany []string

func (o *oneOrMany) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(o))
}

// arm is one thing that a value may be, with no reference or choice left in it.
type arm struct {
	kind, value, limits string
	properties          map[string]json.RawMessage
	required            []string
	items               json.RawMessage
}

// and is the arm that satisfies both.
func (a arm) and(b arm) arm {
	both := arm{
		kind: cmp.Or(b.kind, a.kind), value: cmp.Or(b.value, a.value), limits: a.limits + b.limits,
		properties: map[string]json.RawMessage{}, required: slices.Concat(a.required, b.required), items: a.items,
	}
	maps.Copy(both.properties, a.properties)
	maps.Copy(both.properties, b.properties)
	if b.items != nil {
		both.items = b.items
	}
	return both
}

// projector lists the facts of a schema that st2 relies on. A fact is a path
// and a shape. The names of definitions are in none, so renaming one is harmless.
type projector struct {
	definitions map[string]json.RawMessage
	facts       []string
	expansions  int
	err         error
}

// project returns the sorted facts of the schema that Codex wrote into dir.
func project(dir fs.FS, uses []use) ([]string, error) {
	var p projector
	files := map[string]schema{}
	open := func(name string) json.RawMessage {
		data, err := fs.ReadFile(dir, name)
		if err != nil {
			p.fail(err)
		}
		files[name] = p.parse(data)
		p.definitions = files[name].Definitions
		return data
	}
	methods := map[string][]arm{}
	for _, u := range uses {
		if _, ok := methods[u.file]; !ok {
			methods[u.file] = p.arms(open(u.file), 0)
		}
		p.definitions = files[u.file].Definitions
		p.method(u, methods[u.file])
		if u.result != nil {
			p.walk(string(u.method)+" result", open(u.resultFile), reflect.TypeOf(u.result), nil, false)
		}
	}
	slices.Sort(p.facts)
	return slices.Compact(p.facts), p.err
}

func (p *projector) method(u use, arms []arm) {
	for _, a := range arms {
		if p.constant(a.properties["method"]) != string(u.method) {
			continue
		}
		p.facts = append(p.facts, fmt.Sprintf("%s: in %s", u.method, u.file))
		if params := a.properties["params"]; params != nil {
			p.walk(string(u.method)+" params", params, reflect.TypeOf(u.params), nil, u.file != notifications)
		}
	}
}

// walk follows a Go type through the schema at path.
func (p *projector) walk(path string, at json.RawMessage, t reflect.Type, only []string, sent bool) {
	for _, a := range p.arms(at, 0) {
		if a.kind == "array" && t.Kind() == reflect.Slice {
			p.facts = append(p.facts, path+": array"+a.limits)
			p.walk(path+"[]", a.items, t.Elem(), only, sent)
			continue
		}
		name := p.name(a, only)
		// st2 sends no null, and reads one as it reads a missing key.
		if a.kind == "null" || only != nil && !slices.Contains(only, cmp.Or(name, a.kind)) {
			continue
		}
		here := path
		if name != "" {
			here += "(" + name + ")"
		}
		p.facts = append(p.facts, here+": "+cmp.Or(a.kind, "anything")+a.limits)
		if t.Kind() == reflect.Struct {
			p.fields(here, a, t, sent)
		}
	}
}

func (p *projector) fields(path string, a arm, t reflect.Type, sent bool) {
	var used []string
	for _, field := range reflect.VisibleFields(t) {
		key, _, optional := strings.Cut(field.Tag.Get("json"), ",")
		if at := a.properties[key]; key != "" && at != nil {
			var only []string
			if tag := field.Tag.Get("only"); tag != "" {
				only = strings.Split(tag, ",")
			}
			if !optional {
				used = append(used, key)
			}
			p.walk(path+"."+key, at, field.Type, only, sent)
		}
	}
	// What st2 reads must still be there, and what it leaves out must not be needed.
	for _, key := range a.required {
		if sent != slices.Contains(used, key) {
			p.facts = append(p.facts, path+"."+key+": required")
		}
	}
}

// name is what tells an arm from the others: its value, the constant in it, or
// a key that only names.
func (p *projector) name(a arm, only []string) string {
	for _, key := range slices.Sorted(slices.Values(a.required)) {
		if slices.Contains(only, key) && len(a.properties) == 1 {
			return key
		}
		if strings.HasSuffix(strings.ToLower(key), "type") {
			if value := p.constant(a.properties[key]); value != "" {
				return value
			}
		}
	}
	return a.value
}

func (p *projector) constant(at json.RawMessage) string {
	if arms := p.arms(at, 0); len(arms) == 1 {
		return arms[0].value
	}
	return ""
}

// arms follows every reference and spells out every choice.
func (p *projector) arms(at json.RawMessage, depth int) []arm {
	if p.expansions++; depth > maxReferenceDepth || p.expansions > maxExpansions {
		p.fail(errors.New("its references loop or nest too deeply"))
	}
	if p.err != nil || string(at) == "false" {
		return nil
	}
	s := p.parse(at)
	arms := []arm{{properties: s.Properties, required: s.Required, items: s.Items, limits: s.limits()}}
	narrow := func(choices []arm) {
		if p.expansions += len(arms) * len(choices); p.expansions > maxExpansions {
			choices = nil
			p.fail(errors.New("it has too many choices"))
		}
		var both []arm
		for _, a := range arms {
			for _, choice := range choices {
				both = append(both, a.and(choice))
			}
		}
		arms = both
	}
	if s.Type != nil {
		narrow(each(s.Type, func(kind string) []arm { return []arm{{kind: kind}} }))
	}
	if s.Const != nil {
		s.Enum = []json.RawMessage{s.Const}
	}
	if s.Enum != nil {
		narrow(each(s.Enum, func(value json.RawMessage) []arm { return []arm{{value: strings.Trim(string(value), `"`)}} }))
	}
	nested := func(at json.RawMessage) []arm { return p.arms(at, depth+1) }
	if s.Ref != "" {
		narrow(nested(p.definition(s.Ref)))
	}
	for _, part := range s.AllOf {
		narrow(nested(part))
	}
	for _, choices := range [][]json.RawMessage{s.AnyOf, s.OneOf} {
		if choices != nil {
			narrow(each(choices, nested))
		}
	}
	return arms
}

func each[T any](list []T, expand func(T) []arm) (arms []arm) {
	for _, element := range list {
		arms = append(arms, expand(element)...)
	}
	return arms
}

func (s schema) limits() (text string) {
	for _, limit := range [][2]string{{"pattern", s.Pattern}, {"maxLength", string(s.MaxLength)}, {"maxItems", string(s.MaxItems)}} {
		if limit[1] != "" {
			text += fmt.Sprintf(" %s=%q", limit[0], limit[1])
		}
	}
	return text
}

func (p *projector) definition(ref string) json.RawMessage {
	at, ok := p.definitions[strings.TrimPrefix(ref, "#/definitions/")]
	if !ok {
		p.fail(fmt.Errorf("nothing is defined at %s", ref))
	}
	return at
}

func (p *projector) parse(at json.RawMessage) (s schema) {
	if at != nil && string(at) != "true" {
		p.fail(json.Unmarshal(at, &s))
	}
	return s
}

func (p *projector) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}
