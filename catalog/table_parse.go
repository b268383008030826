package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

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
	// text is a JSON value as written, and decoded a TOML one.
	text    string
	decoded any
}

// json is the whole value, for a resource's selector.
func (it item) json() string {
	if it.text != "" {
		return it.text
	}
	data, err := json.Marshal(it.decoded)
	if err != nil {
		return err.Error() // Which is not JSON, and is refused as such.
	}
	return string(data)
}

type shape uint8

const (
	scalarShape shape = iota
	listShape
	tableShape
)

func scalarOf(v any) kdl.Value {
	switch v := v.(type) {
	case string:
		return kdl.Value{Kind: kdl.String, Text: v}
	case bool:
		return kdl.Value{Kind: kdl.Bool, Text: fmt.Sprint("#", v)}
	case int64:
		return kdl.Value{Kind: kdl.Number, Text: fmt.Sprint(v)}
	case nil:
		return kdl.Value{Kind: kdl.Null, Text: "#null"}
	}
	return kdl.Value{Kind: kdl.Null}
}

func (it item) isNull() bool { return it.scalar.Kind == kdl.Null && it.scalar.Text != "" }

// itemDepth is as deep as a declaration's own keys go. What lies below is
// checked for syntax only.
const itemDepth = 4

// maxTOMLItems is low because the library's search for duplicate keys is quadratic.
const maxTOMLItems = 20_000

func (d *decoder) within(items, most int) bool {
	if items > most {
		d.report(Error, ParseError, 0, "the file has more than %d keys and values: move it out of the catalog, or into a workspace", most)
	}
	return items <= most
}

func (d *decoder) parseTOML() (item, bool) {
	keys, items := tomlPlaces(d.src)
	if !d.within(items, maxTOMLItems) {
		return item{}, false
	}
	var doc map[string]any
	if err := toml.Unmarshal([]byte(d.src), &doc); err != nil {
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
		// The library names such a character by its first byte.
		if r, width := utf8.DecodeRuneInString(d.src[at:]); width > 1 {
			message = fmt.Sprintf("unexpected character %#U: use plain spaces and straight quotes", r)
		}
		d.report(Error, ParseError, at, "%s", message)
		return item{}, false
	}
	return tomlItem(doc, keys, 0, 0), true
}

// places holds the offset of each key of a TOML table, which decoding forgets.
type places struct {
	at   int
	keys map[string]*places
}

// tomlPlaces also counts the keys and values, and stops once they are too many.
func tomlPlaces(src string) (root *places, items int) {
	root = &places{}
	descend := func(p *places, keys unstable.Iterator) *places {
		for keys.Next() {
			name := string(keys.Node().Data)
			if p.keys == nil {
				p.keys = map[string]*places{}
			}
			if p.keys[name] == nil {
				p.keys[name] = &places{at: int(keys.Node().Raw.Offset)}
			}
			p = p.keys[name]
		}
		return p
	}
	var parser unstable.Parser
	parser.Reset([]byte(src))
	for table := root; parser.NextExpression(); {
		e := parser.Expression()
		if items += countTOML(e); items > maxTOMLItems {
			break
		}
		switch e.Kind {
		case unstable.KeyValue:
			descend(table, e.Key())
		case unstable.Table, unstable.ArrayTable:
			table = descend(root, e.Key())
		}
	}
	return root, items
}

func countTOML(n *unstable.Node) (items int) {
	for children := n.Children(); children.Next(); {
		items += countTOML(children.Node())
	}
	if n.Kind != unstable.KeyValue {
		items++
	}
	return items
}

// tomlItem converts a decoded value. Inside an inline table or a list, where p
// is nil, a value takes its parent's place.
func tomlItem(v any, p *places, at, depth int) item {
	if p == nil {
		p = &places{at: at}
	}
	it := item{at: p.at, scalar: scalarOf(v), decoded: v}
	if depth > itemDepth {
		return it
	}
	switch v := v.(type) {
	case []any:
		it.shape = listShape
		for _, element := range v {
			it.items = append(it.items, tomlItem(element, nil, p.at, depth+1))
		}
	case map[string]any:
		it.shape, it.items = tableShape, make([]item, 0, len(v))
		for key, value := range v {
			child := tomlItem(value, p.keys[key], p.at, depth+1)
			child.key = key
			it.items = append(it.items, child)
		}
		slices.SortFunc(it.items, func(a, b item) int { return cmp.Or(a.at-b.at, strings.Compare(a.key, b.key)) })
	}
	return it
}
