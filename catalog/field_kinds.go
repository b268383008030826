package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// textField is one string that passes rule. Without a rule it may be any but the empty one.
func textField[T any](name string, t traits, rule func(string) error, at func(*T) *string) field[T] {
	read := func(d *agentDecoder, into *T, n *kdl.Node) {
		if rule == nil {
			*at(into) = d.nonEmpty(n)
		} else {
			*at(into) = d.checked(n, rule)
		}
	}
	return field[T]{name, t, read, func(v values, of *T) { v.text(name, *at(of)) }}
}

func flagField[T any](name string, t traits, at func(*T) *bool) field[T] {
	return field[T]{
		name, t,
		func(d *agentDecoder, into *T, n *kdl.Node) { *at(into) = d.flag(n) },
		func(v values, of *T) { v.flag(name, *at(of)) },
	}
}

func durationField[T any](name string, usual time.Duration, at func(*T) *time.Duration) field[T] {
	return field[T]{
		name, 0,
		func(d *agentDecoder, into *T, n *kdl.Node) { *at(into) = d.duration(n) },
		func(v values, of *T) { v.put(name+"-ms", lengthField, at(of).String(), *at(of) == usual) },
	}
}

// choiceField is one of a few words, of which the first is the default.
func choiceField[T any, W ~string](name string, t traits, at func(*T) *W, words ...W) field[T] {
	return field[T]{
		name, t,
		func(d *agentDecoder, into *T, n *kdl.Node) { *at(into) = choice(d.decoder, n, words...) },
		func(v values, of *T) { v.put(name, stringField, string(*at(of)), *at(of) == words[0]) },
	}
}

// readDelivery reads the fields that depend on each other, and reports their repeats itself.
func readDelivery(d *agentDecoder, _ *spec.Agent, n *kdl.Node) { d.delivery(n) }

func harnessFields() (blocks []field[spec.Agent]) {
	for _, driver := range spec.Drivers() {
		blocks = append(blocks, field[spec.Agent]{
			string(driver), many | declaring | launching | noNull | asFields, readDelivery,
			func(v values, a *spec.Agent) { v.object("driver", a.Harness) },
		})
	}
	return blocks
}

func mainTaskFields() (fields []field[spec.Agent]) {
	for _, f := range taskFields {
		if f.traits.has(inherited) {
			read := func(d *agentDecoder, _ *spec.Agent, n *kdl.Node) { f.read(d, &d.main.Task, n) }
			fields = append(fields, field[spec.Agent]{f.name, f.traits, read, inTasks})
		}
	}
	return fields
}

func lookUp[T any](table []field[T], name string) *field[T] {
	if i := slices.IndexFunc(table, func(f field[T]) bool { return f.name == name }); i >= 0 {
		return &table[i]
	}
	return nil
}

// traitsOf knows a name in an agent or a task: none means one thing here and another there.
func traitsOf(name string) traits {
	if f := lookUp(agentFields, name); f != nil {
		return f.traits
	} else if f := lookUp(taskFields, name); f != nil {
		return f.traits
	}
	return 0
}

// readAll reads the children of a block, of the kind that misplaced knows it by.
// It returns those that it has passed over without a word.
func readAll[T any](d *agentDecoder, table []field[T], kind string, into *T, children []kdl.Node, names *seen) (unknown []*kdl.Node) {
	for i := range children {
		n := &children[i]
		f := lookUp(table, n.Name)
		switch {
		case f == nil:
			if !warnOf(d.decoder, table, kind, n) {
				unknown = append(unknown, n)
			}
			continue
		case f.traits.has(naming):
			d.once(names, n, DeclarationShape)
		case !f.traits.has(many) && !d.once(names, n, ParseError):
			continue
		}
		if f.traits.has(inert) || d.straightQuotes(n, !f.traits.has(asMembers) && n.Name != "restart") {
			f.read(d, into, n)
		}
	}
	return unknown
}

// warnOf names an unknown node if it looks like a slip of the hand, or belongs elsewhere.
func warnOf[T any](d *decoder, table []field[T], kind string, n *kdl.Node) (warned bool) {
	name := strings.ReplaceAll(strings.ToLower(n.Name), "_", "-")
	if remedy := misplaced[kind][name]; remedy != "" {
		d.report(Warning, IgnoredField, n.Span.Start, "%s is ignored here: %s", n.Name, remedy)
		return true
	}
	name = strings.TrimFunc(name, isQuote)
	i := slices.IndexFunc(table, func(f field[T]) bool { return withinOneSlip(name, f.name) })
	switch {
	case i < 0:
		return false
	case kind == "agent" && table[i].traits.has(launching) || kind == "task" && table[i].name == "id":
		d.hidesTask(IgnoredField, n.Span.Start, "unknown field %q is ignored: did you mean %q?", n.Name, table[i].name)
	default:
		d.report(Warning, IgnoredField, n.Span.Start, "unknown field %q is ignored: did you mean %q?", n.Name, table[i].name)
	}
	return true
}

func showAll[T any](v values, table []field[T], of *T) {
	for _, f := range table {
		f.show(v, of)
	}
}
