package catalog

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/st2/st2/catalog/kdl"
)

// maxTOMLItems is low because the search for duplicate keys is quadratic.
const maxTOMLItems = 20_000

// parseTOML takes the items from the library's parser, which knows places but
// checks only syntax. The library's decoder, which forgets places, has the last
// word on any file for which syntax is not enough.
func (d *decoder) parseTOML() bool {
	tree, parser, items := tomlTree{src: d.src}, &d.scratch.toml, 0
	root := d.scratch.root.reset("", 0)
	root.shape = tableShape
	parser.Reset(d.scratch.bytes)
	for table := root; parser.NextExpression(); {
		e := parser.Expression()
		if items += countTOML(e); !d.within(items, maxTOMLItems) {
			return false
		}
		if e.Kind == unstable.KeyValue {
			tree.value(tree.define(table, e, byDottedKey), e.Value())
		} else {
			table = tree.header(root, e)
		}
	}
	if parser.Error() == nil && !tree.needsDecoder {
		return true
	}
	var doc map[string]any
	if err := toml.Unmarshal(d.scratch.bytes, &doc); err != nil {
		d.reportTOML(err)
		return false
	}
	fillSelectors(root, doc)
	return true
}

func (d *decoder) reportTOML(err error) {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if strings.Contains(message, "already") {
		message = "duplicate key: " + message
	}
	at := 0
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		for range line - 1 {
			at += strings.IndexByte(d.src[at:], '\n') + 1
		}
		at = min(at+column-1, len(d.src))
	}
	d.reportSyntax(at, message)
}

func countTOML(n *unstable.Node) (items int) {
	for child := n.Child(); child != nil; child = child.Next() {
		items += countTOML(child)
	}
	if n.Kind != unstable.KeyValue {
		items++
	}
	return items
}

// fillSelectors spells the selector of each resource as JSON.
func fillSelectors(root *item, doc map[string]any) {
	resources, isTable := doc["resource"].(map[string]any)
	if !isTable {
		return
	}
	for _, resource := range root.member("resource").items {
		if fields, _ := resources[resource.key].(map[string]any); fields["selector"] != nil {
			data, err := json.Marshal(fields["selector"])
			if err != nil {
				data = []byte(err.Error()) // Which is not JSON, and is refused as such.
			}
			resource.member("selector").json = string(data)
		}
	}
}

// origin says what opened a TOML table. More of the same may always extend it.
type origin uint8

const (
	byValue origin = iota
	byHeader
	byDottedKey
	byInlineKey
)

// tomlTree files expressions as items.
type tomlTree struct {
	src string
	// needsDecoder is set by a key that comes again, and by a value whose
	// meaning takes more than its syntax.
	needsDecoder bool
}

// text is a key or a string, as a part of the source unless it has escapes.
func (t *tomlTree) text(n *unstable.Node) string {
	if quotes := (int(n.Raw.Length) - len(n.Data)) / 2; quotes >= 0 {
		if written := t.src[int(n.Raw.Offset)+quotes:][:len(n.Data)]; written == string(n.Data) {
			return written
		}
	}
	return string(n.Data)
}

// define returns the item that an expression's key names, and makes the tables on the way.
func (t *tomlTree) define(it *item, e *unstable.Node, by origin) *item {
	for keys := e.Key(); keys.Next(); {
		if it.shape == listShape && len(it.items) > 0 {
			it = &it.items[len(it.items)-1]
		}
		key := t.text(keys.Node())
		next := it.member(key)
		if next == nil {
			at := int(keys.Node().Raw.Offset)
			if by == byInlineKey {
				at = it.at
			}
			next = it.add(key, at)
			next.shape, next.origin = tableShape, by
		} else if keys.IsLast() || next.origin != by {
			t.needsDecoder = true
		}
		t.needsDecoder = t.needsDecoder || key == "selector"
		it = next
	}
	return it
}

// header returns the table that the following keys belong to.
func (t *tomlTree) header(root *item, e *unstable.Node) *item {
	table := t.define(root, e, byHeader)
	if e.Kind == unstable.ArrayTable {
		t.needsDecoder, table.shape = true, listShape
		table = table.add("", table.at)
		table.shape = tableShape
	}
	return table
}

// value fills in an item. What lies inside a list or an inline table takes its place.
func (t *tomlTree) value(it *item, n *unstable.Node) {
	it.shape, it.origin = scalarShape, byValue
	switch n.Kind {
	case unstable.String:
		it.scalar = kdl.Value{Kind: kdl.String, Text: t.text(n)}
	case unstable.Bool:
		it.scalar = boolValue(n.Data[0] == 't')
	case unstable.Integer:
		number, _ := strconv.ParseInt(string(n.Data), 0, 64) // After a failure the digits differ.
		it.scalar = kdl.Value{Kind: kdl.Number, Text: strconv.FormatInt(number, 10)}
		t.needsDecoder = t.needsDecoder || it.scalar.Text != string(n.Data)
	case unstable.Array:
		it.shape = listShape
		for element := n.Child(); element != nil; element = element.Next() {
			t.value(it.add("", it.at), element)
		}
	case unstable.InlineTable:
		it.shape = tableShape
		for pair := n.Child(); pair != nil; pair = pair.Next() {
			t.value(t.define(it, pair, byInlineKey), pair.Value())
		}
	default:
		t.needsDecoder = true
	}
}
