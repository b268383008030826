// Package kdl parses KDL 2.0. Every node, entry and block keeps its byte span,
// so that an editor can change one thing and leave the rest of a file alone.
package kdl

import (
	"math/big"
	"strings"
)

// The limits of a document.
const (
	MaxBytes = 4 << 20
	MaxDepth = 64
	// MaxItems counts nodes and entries. Two bytes can make one, which takes a hundred to hold.
	MaxItems = 400_000
)

// Span is the bytes src[Start:End].
type Span struct{ Start, End int }

// Document is a parsed file. Whatever was commented out is absent from it.
type Document struct{ Nodes []Node }

// Node is a name with its entries and children.
type Node struct {
	Name string
	Annotation
	// Entries holds arguments and properties as written, repeats included.
	Entries  []Entry
	Children []Node
	// Span runs from the annotation or name through the last entry or block,
	// slashdashed ones included.
	Span, NameSpan Span
	// Block runs from "{" through "}", and is zero if the node has none.
	Block Span
	// HeadEnd is just past the last entry, slashdashed or not, else the name.
	HeadEnd int
	// End is just past the terminator: a ";", a newline, or a "//" comment with
	// its newline. Without one it is at the parent's "}" or the end of the file.
	End int
}

// HasBlock reports whether the node has braces, even empty ones.
func (n *Node) HasBlock() bool { return n.Block.End > 0 }

// Args returns the node's arguments, which must not be changed.
func (n *Node) Args() []Entry {
	var args []Entry
	for i := range n.Entries {
		switch e := &n.Entries[i]; {
		case e.Prop:
		case i == len(args): // Those before the first property need no copy.
			args = n.Entries[: i+1 : i+1]
		default:
			args = append(args, *e)
		}
	}
	return args
}

// Prop returns the rightmost property of that name, or nil.
func (n *Node) Prop(name string) *Entry {
	for i := len(n.Entries) - 1; i >= 0; i-- {
		if e := &n.Entries[i]; e.Prop && e.Name == name {
			return e
		}
	}
	return nil
}

// Annotation is a "(type)". Typed tells an empty one from none.
type Annotation struct {
	Type  string
	Typed bool
}

// Entry is an argument or, if Prop is set, a property.
type Entry struct {
	Name string
	Prop bool
	Value
	// Span covers the whole entry, and ValueSpan its value and annotation.
	Span, ValueSpan Span
}

// Kind is the type of a value.
type Kind uint8

// The kinds of value.
const (
	String Kind = iota
	Number
	Bool
	Null
)

// Value is a scalar.
type Value struct {
	Kind Kind
	// Text is a string's content. For the other kinds it is the source text,
	// such as "0xff" or "#true".
	Text string
	Annotation
}

// True reports whether the value is #true.
func (v Value) True() bool { return v.Kind == Bool && v.Text == "#true" }

// Int returns a number that is written as an integer and fits.
func (v Value) Int() (int64, bool) {
	const longest = 128
	if v.Kind != Number || len(v.Text) > longest {
		return 0, false
	}
	digits, base := strings.ReplaceAll(v.Text, "_", ""), 10
	if strings.ContainsAny(digits, "xob") {
		base = 0
	}
	n, ok := new(big.Int).SetString(digits, base)
	if !ok || !n.IsInt64() {
		return 0, false
	}
	return n.Int64(), true
}
