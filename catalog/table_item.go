package catalog

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/st2/st2/catalog/kdl"
)

// item is a TOML or JSON value that knows its key and its place in the file.
type item struct {
	key   string
	at    int
	shape shape
	// scalar is null for a list or a table.
	scalar kdl.Value
	items  []item
	// json is the whole value, for a resource's selector.
	json string
}

type shape uint8

const (
	scalarShape shape = iota
	listShape
	tableShape
)

func newItem(key string, at int) *item {
	return &item{key: key, at: at, scalar: kdl.Value{Kind: kdl.Null}}
}

// add appends a member. The pointer holds until the next one is added.
func (it *item) add(key string, at int) *item {
	it.items = append(it.items, *newItem(key, at))
	return &it.items[len(it.items)-1]
}

func (it *item) member(key string) *item {
	for i := range it.items {
		if it.items[i].key == key {
			return &it.items[i]
		}
	}
	return nil
}

func boolValue(truth bool) kdl.Value {
	if truth {
		return kdl.Value{Kind: kdl.Bool, Text: "#true"}
	}
	return kdl.Value{Kind: kdl.Bool, Text: "#false"}
}

func (it *item) isNull() bool { return it.scalar.Kind == kdl.Null && it.scalar.Text != "" }

// reportSyntax passes on a library's complaint, unless the place shows what
// copying or saving did to the file.
func (d *decoder) reportSyntax(at int, message string) {
	switch r, width := utf8.DecodeRuneInString(d.src[at:]); {
	case width > 1: // The libraries name such a character by its first byte.
		message = fmt.Sprintf("unexpected character %#U: use plain spaces and straight quotes", r)
	case r == '\r':
		message = "unexpected carriage return: save the file with LF or CRLF line endings"
	case strings.HasPrefix(d.src[at:], "```"):
		message = "unexpected Markdown fence: remove this line"
	}
	d.report(Error, ParseError, at, "%s", message)
}

func (d *decoder) within(items, most int) bool {
	if items > most {
		d.report(Error, ParseError, 0, "the file has more than %d keys and values: move it out of the catalog, or into a workspace", most)
	}
	return items <= most
}
