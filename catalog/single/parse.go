package single

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// parser keeps the first error, so that the grammar reads straight through.
type parser struct {
	path, src string
	ids       map[spec.RuntimeID]bool
	err       error
}

// Parse reads the spec in data. path is absolute.
func Parse(path string, data []byte) (*File, error) {
	doc, err := kdl.Parse(path, data)
	if err != nil {
		return nil, err
	}
	p := &parser{path: path, src: string(data), ids: map[spec.RuntimeID]bool{}}
	f := &File{Path: path, Dir: filepath.Dir(path)}
	for i := range doc.Nodes {
		n := &doc.Nodes[i]
		f.distinct = f.distinct || n.Name != "agent"
		switch n.Name {
		case "host":
			f.Host = spec.Host(p.text(n))
		case "env":
			f.Env = p.env(n, f.Env)
		case "team", "agent":
			f.Agents = append(f.Agents, p.members(n, "", f.Env)...)
		case "eval":
			if f.Eval != nil {
				p.fail(n, "a spec has one eval block: merge the two")
			}
			f.Eval = p.eval(n, f)
		default:
			p.unknown(n, "host, env, team, agent or eval")
		}
	}
	if p.err == nil && f.Eval == nil && len(f.Agents) == 0 {
		return nil, fmt.Errorf("%s has no agent and no eval block", path)
	}
	if p.err == nil && f.Eval != nil {
		p.checkTeam(&doc.Nodes[slices.IndexFunc(doc.Nodes, func(n kdl.Node) bool { return n.Name == "eval" })], f)
	}
	return f, p.err
}

func children(n *kdl.Node) iter.Seq[*kdl.Node] {
	return func(yield func(*kdl.Node) bool) {
		for i := range n.Children {
			if !yield(&n.Children[i]) {
				return
			}
		}
	}
}

func (p *parser) fail(n *kdl.Node, format string, args ...any) {
	if p.err == nil {
		p.err = &kdl.Error{File: p.path, Position: kdl.Locate(p.src, n.Span.Start), Message: fmt.Sprintf(format, args...)}
	}
}

func (p *parser) check(n *kdl.Node, err error) {
	if err != nil {
		p.fail(n, "%v", err)
	}
}

func (p *parser) unknown(n *kdl.Node, known string) {
	p.fail(n, "unknown node `%s`: expected %s", n.Name, known)
}

func (p *parser) require(n *kdl.Node, present bool, child string) {
	if !present {
		p.fail(n, "`%s` needs `%s`", n.Name, child)
	}
}

// words returns a node's arguments, which must be count strings.
func (p *parser) words(n *kdl.Node, count int, form string) []string {
	words := make([]string, count)
	for i, e := range n.Entries {
		if i < count && !e.Prop && e.Kind == kdl.String {
			words[i] = e.Text
		} else {
			p.fail(n, "write this as: %s %s", n.Name, form)
		}
	}
	if len(n.Entries) < count {
		p.fail(n, "write this as: %s %s", n.Name, form)
	}
	return words
}

func (p *parser) text(n *kdl.Node) string { return p.words(n, 1, `"…"`)[0] }

func (p *parser) label(n *kdl.Node) string {
	label := p.words(n, 1, `"name" { … }`)[0]
	if label == "" {
		p.fail(n, "`%s` needs a name", n.Name)
	}
	return label
}

func (p *parser) flag(n *kdl.Node) bool {
	if len(n.Entries) > 0 || len(n.Children) > 0 {
		p.fail(n, "`%s` stands alone, without arguments", n.Name)
	}
	return true
}

func (p *parser) integer(n *kdl.Node) int {
	if len(n.Entries) == 1 && !n.Entries[0].Prop {
		if v, ok := n.Entries[0].Int(); ok {
			return int(v)
		}
	}
	p.fail(n, "`%s` takes a whole number", n.Name)
	return 0
}

func (p *parser) duration(n *kdl.Node) time.Duration {
	if len(n.Entries) != 1 || n.Entries[0].Prop {
		p.fail(n, `write this as: %s "30s"`, n.Name)
		return 0
	}
	d, err := spec.ParseDuration(n.Entries[0].Text)
	p.check(n, err)
	return d
}

// env returns outer overlaid by an env block.
func (p *parser) env(n *kdl.Node, outer spec.Pairs) spec.Pairs {
	env := slices.Clone(outer)
	p.words(n, 0, `{ NAME "value" }`)
	for c := range children(n) {
		if c.Name == "" || strings.ContainsAny(c.Name, "=\x00") {
			p.fail(c, "%q cannot name a variable", c.Name)
		}
		env.Set(c.Name, p.text(c))
	}
	return env
}

// ownEnv returns outer overlaid by a node's env blocks, wherever they stand in it.
func (p *parser) ownEnv(n *kdl.Node, outer spec.Pairs) spec.Pairs {
	for c := range children(n) {
		if c.Name == "env" {
			outer = p.env(c, outer)
		}
	}
	return outer
}
