package author

import (
	"cmp"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// element is a node that an edit wants: a name, one string and some properties.
// A property with an empty value is to be absent; unlisted ones are left alone.
type element struct {
	name, arg string
	props     []spec.Pair
}

func (e *element) String() string {
	text := e.name + " " + kdl.Quote(e.arg)
	for _, p := range e.props {
		if p.Value != "" {
			text += " " + p.Key + "=" + kdl.Quote(p.Value)
		}
	}
	return text
}

// holds reports whether n says what e wants.
func (e *element) holds(n *kdl.Node) bool {
	args := n.Args()
	return n.Name == e.name && len(args) == 1 && args[0].Text == e.arg &&
		!slices.ContainsFunc(e.props, func(p spec.Pair) bool {
			written := n.Prop(p.Key)
			return written == nil && p.Value != "" || written != nil && written.Text != p.Value
		})
}

// childEdit sets or deletes one child of an agent node.
type childEdit struct {
	// matches finds the child. If several match, the last is the one in force.
	matches func(*kdl.Node) bool
	// want is nil to delete it.
	want *element
}

func named(names ...string) func(*kdl.Node) bool {
	return func(n *kdl.Node) bool { return slices.Contains(names, n.Name) }
}

// setText is the edit that makes a field hold text, or be absent if text is empty.
func setText(field, text string) childEdit {
	if text == "" {
		return childEdit{matches: named(field)}
	}
	return childEdit{named(field), &element{name: field, arg: text}}
}

// apply edits the index-th agent of a file and changes no other byte.
func (e childEdit) apply(name string, src []byte, index int) ([]byte, error) {
	doc, agent, err := parseAgent(name, src, index)
	if err != nil {
		return nil, refuse(MalformedDeclaration, "%v", err)
	}
	at, text := -1, source(src)
	for i := range agent.Children {
		if e.matches(&agent.Children[i]) {
			at = i
		}
	}
	var splices []splice
	switch {
	case at >= 0 && e.want != nil:
		splices = text.update(&agent.Children[at], e.want)
	case at >= 0:
		splices = text.remove(agent, at)
	case e.want != nil:
		splices = []splice{text.insert(agent, e.want.String())}
	}
	if len(splices) == 0 {
		return src, nil
	}
	edited := text.with(splices)
	if at >= 0 {
		agent.Children = slices.Delete(slices.Clone(agent.Children), at, at+1)
	} else {
		at = len(agent.Children)
	}
	if !e.readsBack(doc, edited, index, at) {
		return nil, refuse(UnsafeSourceShape, "cannot edit %s without disturbing the text around the field: change it by hand", name)
	}
	return edited, nil
}

// readsBack reports whether edited is rest plus the wanted child at its place.
func (e childEdit) readsBack(rest *kdl.Document, edited []byte, index, at int) bool {
	doc, agent, err := parseAgent("", edited, index)
	if err != nil {
		return false
	}
	if e.want != nil {
		if at >= len(agent.Children) || !e.want.holds(&agent.Children[at]) {
			return false
		}
		agent.Children = slices.Delete(slices.Clone(agent.Children), at, at+1)
	}
	return sameNodes(rest.Nodes, doc.Nodes)
}

func parseAgent(name string, src []byte, index int) (*kdl.Document, *kdl.Node, error) {
	doc, err := kdl.Parse(name, src)
	if err != nil {
		return nil, nil, err
	}
	for i := range doc.Nodes {
		if doc.Nodes[i].Name == "agent" {
			if index--; index < 0 {
				return doc, &doc.Nodes[i], nil
			}
		}
	}
	return nil, nil, refuse(TargetChanged, "cannot find the agent in %s any more", name)
}

func sameNodes(a, b []kdl.Node) bool {
	sameEntry := func(a, b kdl.Entry) bool { return a.Name == b.Name && a.Prop == b.Prop && a.Value == b.Value }
	return slices.EqualFunc(a, b, func(a, b kdl.Node) bool {
		return a.Name == b.Name && a.Annotation == b.Annotation &&
			slices.EqualFunc(a.Entries, b.Entries, sameEntry) && sameNodes(a.Children, b.Children)
	})
}

// source is a file's text. Its methods plan splices; insert and remove are
// exact inverses, so that setting a field and clearing it restores the bytes.
type source string

// splice replaces the bytes from start to end.
type splice struct {
	start, end int
	text       string
}

const blanks = " \t"

func (s source) with(splices []splice) []byte {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var out []byte
	done := 0
	for _, p := range splices {
		out = append(append(out, s[done:p.start]...), p.text...)
		done = p.end
	}
	return append(out, s[done:]...)
}

// indent returns the blanks before offset, and whether they start its line.
func (s source) indent(offset int) (string, bool) {
	before := strings.TrimRight(string(s[:offset]), blanks)
	return string(s[len(before):offset]), endsLine(before)
}

func endsLine(text string) bool {
	return strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r")
}

// newline returns the line ending that stops at offset.
func (s source) newline(offset int) string {
	if strings.HasSuffix(string(s[:offset]), "\r\n") {
		return "\r\n"
	}
	return string(s[offset-1 : offset])
}

func (s source) endsInSemicolon(n *kdl.Node) bool { return n.End > n.Span.End && s[n.End-1] == ';' }

func (s source) update(n *kdl.Node, want *element) []splice {
	var splices []splice
	if n.Name != want.name {
		splices = append(splices, splice{n.NameSpan.Start, n.NameSpan.End, want.name})
	}
	if args := n.Args(); len(args) == 0 {
		splices = append(splices, splice{n.NameSpan.End, n.NameSpan.End, " " + kdl.Quote(want.arg)})
	} else if args[0].Text != want.arg {
		splices = append(splices, splice{args[0].Span.Start, args[0].Span.End, kdl.Quote(want.arg)})
	}
	for _, p := range want.props {
		switch written := n.Prop(p.Key); {
		case written == nil && p.Value != "":
			splices = append(splices, splice{n.HeadEnd, n.HeadEnd, " " + p.Key + "=" + kdl.Quote(p.Value)})
		case written != nil && p.Value == "":
			space, _ := s.indent(written.Span.Start)
			splices = append(splices, splice{written.Span.Start - len(space), written.Span.End, ""})
		case written != nil && written.Text != p.Value:
			splices = append(splices, splice{written.ValueSpan.Start, written.ValueSpan.End, kdl.Quote(p.Value)})
		}
	}
	return splices
}

func (s source) insert(parent *kdl.Node, text string) splice {
	put := func(offset int, text string) splice { return splice{offset, offset, text} }
	if !parent.HasBlock() {
		return put(parent.Span.End, " { "+text+" }")
	}
	open, closing := parent.Block.Start+1, parent.Block.End-1
	margin, ownLine := s.indent(closing)
	line := func(offset int) splice {
		return put(offset, s.childIndent(parent, margin)+text+s.newline(offset))
	}
	if len(parent.Children) == 0 {
		switch {
		case ownLine:
			return line(closing - len(margin))
		case open+len(margin) == closing:
			return put(open, text)
		}
		return put(open, text+";")
	}
	switch last := &parent.Children[len(parent.Children)-1]; {
	case ownLine && (last.End < closing || s.terminated(last)):
		return line(closing - len(margin))
	case s.endsInSemicolon(last):
		return put(last.End, " "+text+";")
	case last.End < closing:
		return line(last.End)
	default:
		return put(last.Span.End, "; "+text)
	}
}

// terminated tells a node that ends with its line from one that a backslash carries on.
func (s source) terminated(n *kdl.Node) bool {
	return !strings.HasPrefix(strings.TrimLeft(string(s[n.Span.End:n.End]), blanks), `\`)
}

// childIndent follows the first child that starts a line.
func (s source) childIndent(parent *kdl.Node, margin string) string {
	for i := range parent.Children {
		if indent, ownLine := s.indent(parent.Children[i].Span.Start); ownLine {
			return indent
		}
	}
	return margin + "  "
}

func (s source) remove(parent *kdl.Node, i int) []splice {
	n := &parent.Children[i]
	start, end := n.Span.Start, n.Span.End
	if indent, ownLine := s.indent(start); ownLine {
		if rest, empty := s.restOfLine(end); empty {
			return []splice{{start - len(indent), rest, ""}}
		}
	}
	switch {
	case s.endsInSemicolon(n):
		if s[start-1] == ' ' {
			start--
		}
		return []splice{{start, end, ""}, {n.End - 1, n.End, ""}}
	case i > 0 && s[parent.Children[i-1].End-1:start] == "; ":
		return []splice{{start - len("; "), end, ""}}
	case s[parent.Block.Start-1:start] == " { " && s[end:parent.Block.End] == " }":
		return []splice{{parent.Block.Start - 1, parent.Block.End, ""}}
	}
	return []splice{{start, end, ""}}
}

// restOfLine returns where the next line starts, and whether nothing but a
// semicolon and a line comment stands between offset and there.
func (s source) restOfLine(offset int) (int, bool) {
	rest := string(s[offset:])
	end := strings.IndexAny(rest, "\r\n")
	if end < 0 {
		return 0, false
	}
	tail := strings.TrimLeft(rest[:end], blanks+";")
	if strings.HasPrefix(rest[end:], "\r\n") {
		end++
	}
	return offset + end + 1, tail == "" || strings.HasPrefix(tail, "//")
}
