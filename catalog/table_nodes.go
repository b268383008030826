package catalog

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// tableAgent reads a TOML or JSON file as the KDL node that says the same, so
// that one grammar serves all three formats.
func (d *decoder) tableAgent() []kdl.Node {
	// TOML would keep a CR inside a multi-line command, where sh chokes on it.
	d.src = strings.ReplaceAll(strings.TrimPrefix(d.src, "\ufeff"), "\r\n", "\n")
	if !utf8.ValidString(d.src) || strings.Contains(d.src, "\x00") {
		at := strings.IndexFunc(d.src, func(r rune) bool { return r == utf8.RuneError || r == 0 })
		d.report(Error, ParseError, at, "the file is not UTF-8 text: save it as UTF-8")
		return nil
	}
	parse := d.parseJSON
	if d.file.Format == spec.TOML {
		parse = d.parseTOML
	}
	doc := parse()
	if doc == nil || doc.shape != tableShape || isSessionRecord(doc) {
		return nil
	}
	agent := kdl.Node{Name: "agent", Span: kdl.Span{Start: doc.at}}
	for _, it := range doc.items {
		if !it.isNull() || refusesNull(it.field()) {
			agent.Children = append(agent.Children, it.node(it.field()))
		}
	}
	if !declares(&agent) {
		return nil
	}
	agent.Children = d.fieldNodes(doc)
	return []kdl.Node{agent}
}

// isSessionRecord recognises a terminal's record, which has a command too. A
// PTY root may be anywhere in the catalog.
func isSessionRecord(doc *item) bool { return doc.member("displayCommand") != nil }

// field is the key in KDL's spelling.
func (it *item) field() string {
	if it.key == "_tag" {
		return it.key
	}
	return strings.ReplaceAll(it.key, "_", "-")
}

// refusesNull names the fields in which null is too easily taken for a choice.
func refusesNull(field string) bool {
	return field == "desired-state-reason" || traitsOf(field).has(noNull)
}

func (it *item) arg() kdl.Entry {
	return kdl.Entry{Value: it.scalar, Span: kdl.Span{Start: it.at, End: it.at}}
}

func (it *item) prop(name string) kdl.Entry {
	e := it.arg()
	e.Name, e.Prop = name, true
	return e
}

// node is the item as a node with one argument, null unless it is a scalar.
func (it *item) node(name string) kdl.Node {
	return kdl.Node{Name: name, Span: kdl.Span{Start: it.at}, Entries: []kdl.Entry{it.arg()}}
}

// elements returns what a list or table holds, if the item has that shape.
func (d *decoder) elements(it *item, want shape) []item {
	switch {
	case it.shape == want:
		return it.items
	case want == listShape:
		d.report(Error, ParseError, it.at, "%s takes a list of strings", it.key)
	default:
		d.report(Error, ParseError, it.at, "%s takes a table of keys and values", it.key)
	}
	return nil
}

// fieldNodes converts the keys of an agent, a task or a block.
func (d *decoder) fieldNodes(table *item) []kdl.Node {
	var nodes []kdl.Node
	var reasons []*item
	for i := range d.elements(table, tableShape) {
		it := &table.items[i]
		switch field := it.field(); {
		case it.isNull() && refusesNull(field):
			d.report(Error, ParseError, it.at, "%s cannot be null: give it a value, or leave it out", it.key)
		case it.isNull():
		case field == "desired-state-reason":
			reasons = append(reasons, it)
		case field == "render":
			d.report(Warning, IgnoredField, it.at, "render is ignored: it can only be declared in KDL")
		case traitsOf(field).has(asMembers):
			for i := range d.elements(it, tableShape) {
				nodes = append(nodes, d.memberNode(field, &it.items[i]))
			}
		default:
			before := d.errors
			if n := d.fieldNode(field, it); d.errors == before || len(n.Children) > 0 {
				nodes = append(nodes, n)
			}
		}
	}
	for _, reason := range reasons {
		if i := slices.IndexFunc(nodes, func(n kdl.Node) bool { return n.Name == "desired-state" }); i >= 0 {
			nodes[i].Entries = append(nodes[i].Entries, reason.prop("reason"))
		} else {
			d.report(Error, ParseError, reason.at, "%s requires desired_state", reason.key)
		}
	}
	return nodes
}

func (d *decoder) fieldNode(field string, it *item) kdl.Node {
	n := kdl.Node{Name: field, Span: kdl.Span{Start: it.at}}
	switch form := traitsOf(field); {
	case form.has(asList) || field == "args" || form.has(asListOrOne) && it.shape == listShape:
		for _, element := range d.elements(it, listShape) {
			n.Entries = append(n.Entries, element.arg())
		}
	case form.has(asProperties) && it.shape == tableShape:
		for _, tag := range it.items {
			n.Entries = append(n.Entries, tag.prop(tag.key))
		}
	case form.has(asValues) && (it.shape == tableShape || !form.has(inert)):
		for _, value := range d.elements(it, tableShape) {
			n.Children = append(n.Children, value.node(value.key))
		}
	case field == "delivery-readiness":
		n.Entries = d.readinessEntries(it)
	case form.has(asFields):
		n.Children = d.fieldNodes(it)
	default:
		return it.node(field)
	}
	return n
}

// memberNode converts one task or resource, which its key names.
func (d *decoder) memberNode(field string, member *item) kdl.Node {
	n := kdl.Node{Name: field, Span: kdl.Span{Start: member.at}, Entries: []kdl.Entry{member.arg()}}
	n.Entries[0].Value = kdl.Value{Kind: kdl.String, Text: member.key}
	if field != "resource" {
		n.Children = d.fieldNodes(member)
		return n
	}
	for _, it := range d.elements(member, tableShape) {
		name := it.key
		switch {
		case it.isNull():
			continue
		case name == "selector":
			it.scalar = kdl.Value{Kind: kdl.String, Text: it.json}
		case name == "inactive_reason":
			name = it.field()
		}
		n.Entries = append(n.Entries, it.prop(name))
	}
	return n
}

func (d *decoder) readinessEntries(table *item) []kdl.Entry {
	entries := []kdl.Entry{table.arg()}
	for _, it := range d.elements(table, tableShape) {
		switch {
		case it.isNull():
		case it.key == "kind":
			entries[0] = it.arg()
		case it.key == "models":
			for _, model := range d.elements(&it, listShape) {
				entries = append(entries, model.arg())
			}
		default:
			entries = append(entries, it.prop(it.field()))
		}
	}
	return entries
}
