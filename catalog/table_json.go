package catalog

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/st2/st2/catalog/kdl"
)

// parseJSON keeps places and repeated keys, which json.Unmarshal would hide.
func (d *decoder) parseJSON() (item, bool) {
	if data := []byte(d.src); !json.Valid(data) {
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
		d.report(Error, ParseError, max(int(syntax.Offset)-1, 0), "%v: JSON takes double quotes, and no comments or trailing commas", syntax)
		return item{}, false
	}
	cursor := jsonCursor{src: d.src, open: make([]item, 0, usualSiblings)}
	root := cursor.item(0)
	return root, d.within(cursor.kept, kdl.MaxItems)
}

const usualSiblings = 32

// jsonCursor walks a document that is known to be valid. json.Decoder's tokens
// would take as long as all the rest of loading.
type jsonCursor struct {
	src string
	at  int
	// open holds the siblings whose parent is still being read.
	open []item
	kept int
}

// next moves to the next value, key or closing bracket, and returns its first byte.
func (c *jsonCursor) next() byte {
	for c.src[c.at] <= ' ' || c.src[c.at] == ',' || c.src[c.at] == ':' {
		c.at++
	}
	return c.src[c.at]
}

func (c *jsonCursor) item(depth int) item {
	first := c.next()
	it := item{at: c.at, scalar: kdl.Value{Kind: kdl.Null}}
	switch first {
	case '[':
		it.shape, it.items = listShape, c.members(false, depth)
	case '{':
		it.shape, it.items = tableShape, c.members(true, depth)
	case '"':
		it.scalar = kdl.Value{Kind: kdl.String, Text: c.quoted()}
	case 't', 'f':
		it.scalar = scalarOf(c.word() == "true")
	case 'n':
		c.word()
		it.scalar = scalarOf(nil)
	default:
		it.scalar = kdl.Value{Kind: kdl.Number, Text: c.word()}
	}
	it.text = c.src[it.at:c.at]
	return it
}

func (c *jsonCursor) members(keyed bool, depth int) []item {
	base := len(c.open)
	for c.at++; c.next() != ']' && c.next() != '}'; {
		at, key := c.at, ""
		if keyed {
			key = c.quoted()
		}
		child := c.item(depth + 1)
		if depth >= itemDepth {
			continue
		}
		if c.kept++; c.kept <= kdl.MaxItems {
			child.at, child.key = at, key
			c.open = append(c.open, child)
		}
	}
	c.at++
	members := append([]item(nil), c.open[base:]...)
	c.open = c.open[:base]
	return members
}

func (c *jsonCursor) quoted() string {
	start, escaped := c.at, false
	for c.at++; c.src[c.at] != '"'; c.at++ {
		if c.src[c.at] == '\\' {
			c.at, escaped = c.at+1, true
		}
	}
	c.at++
	if !escaped {
		return c.src[start+1 : c.at-1]
	}
	var text string
	_ = json.Unmarshal([]byte(c.src[start:c.at]), &text) // The document is valid.
	return text
}

func (c *jsonCursor) word() string {
	word := c.src[c.at:]
	if end := strings.IndexAny(word, " \t\r\n,]}"); end >= 0 {
		word = word[:end]
	}
	c.at += len(word)
	return word
}
