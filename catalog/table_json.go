package catalog

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/st2/st2/catalog/kdl"
)

// parseJSON keeps places and repeated keys, which json.Unmarshal would hide.
func (d *decoder) parseJSON() *item {
	if err := json.Unmarshal([]byte(d.src), new(json.RawMessage)); err != nil {
		d.reportJSON(err)
		return nil
	}
	cursor := jsonCursor{src: d.src}
	cursor.next()
	root := newItem("", cursor.at)
	if cursor.value(root, 0); !d.within(cursor.kept, kdl.MaxItems) {
		return nil
	}
	return root
}

func (d *decoder) reportJSON(err error) {
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	at, message := max(int(syntax.Offset)-1, 0), syntax.Error()
	switch {
	case strings.TrimSpace(d.src) == "":
		message = "the file is empty: write a JSON object, or remove it"
	case strings.Contains(message, "unexpected end"):
		message += ": close every string, list and object"
	case strings.Contains(message, "in string"):
		message += `: close the string on its line, and write \n, \t and \\ inside it`
	default:
		message += ": JSON takes double quotes, and no comments or trailing commas"
	}
	d.reportSyntax(at, message)
}

// jsonDepth is as deep as a declaration's own keys go. What lies below is
// checked for syntax only.
const jsonDepth = 4

// jsonCursor walks a document that is known to be valid. json.Decoder's tokens
// would take as long as all the rest of loading.
type jsonCursor struct {
	src  string
	at   int
	kept int
	// dropped takes in the values that are too deep, or too many.
	dropped item
}

// next moves to the next value, key or closing bracket, and returns its first byte.
func (c *jsonCursor) next() byte {
	for c.src[c.at] <= ' ' || c.src[c.at] == ',' || c.src[c.at] == ':' {
		c.at++
	}
	return c.src[c.at]
}

func (c *jsonCursor) value(it *item, depth int) {
	first, start := c.next(), c.at
	switch first {
	case '[':
		it.shape = listShape
		c.members(it, false, depth)
	case '{':
		it.shape = tableShape
		c.members(it, true, depth)
	case '"':
		it.scalar = kdl.Value{Kind: kdl.String, Text: c.quoted()}
	case 't', 'f':
		it.scalar = boolValue(c.word() == "true")
	case 'n':
		c.word()
		it.scalar = kdl.Value{Kind: kdl.Null, Text: "#null"}
	default:
		it.scalar = kdl.Value{Kind: kdl.Number, Text: c.word()}
	}
	it.json = c.src[start:c.at]
}

func (c *jsonCursor) members(parent *item, keyed bool, depth int) {
	for c.at++; c.next() != ']' && c.next() != '}'; {
		at, key, member := c.at, "", &c.dropped
		if keyed {
			key = c.quoted()
		}
		if depth < jsonDepth {
			if c.kept++; c.kept <= kdl.MaxItems {
				member = parent.add(key, at)
			}
		}
		c.value(member, depth+1)
	}
	c.at++
}

func (c *jsonCursor) quoted() string {
	start := c.at
	c.at += 1 + strings.IndexByte(c.src[start+1:], '"')
	if text := c.src[start+1 : c.at]; !strings.Contains(text, `\`) {
		c.at++
		return text
	}
	for c.at = start + 1; c.src[c.at] != '"'; c.at++ {
		if c.src[c.at] == '\\' {
			c.at++
		}
	}
	c.at++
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
