package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/st2/st2/catalog/kdl"
)

// maxTOMLItems is low because the search for duplicate keys is quadratic.
const maxTOMLItems = 20_000

// parseTOML takes the values from the library's decoder, and their places and
// order, which that forgets, from its parser.
func (d *decoder) parseTOML() *item {
	var parser unstable.Parser
	parser.Reset([]byte(d.src))
	places, table, items := tomlPlaces{}, "", 0
	for parser.NextExpression() {
		e := parser.Expression()
		if items += countTOML(e); !d.within(items, maxTOMLItems) {
			return nil
		}
		if e.Kind == unstable.KeyValue {
			places.note(table, e)
		} else {
			table = places.note("", e)
		}
	}
	var doc map[string]any
	if err := toml.Unmarshal([]byte(d.src), &doc); err != nil {
		d.reportTOML(err)
		return nil
	}
	root := newItem("", 0)
	places.fill(root, "", doc)
	return root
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

// tomlPlaces holds where each key is first written, by its path.
type tomlPlaces map[string]int

// longestPath keeps a key of many parts from taking quadratic room.
const longestPath = 512

func keyPath(table, key string) string { return table + strconv.Quote(key) }

// note returns the path of the expression's key.
func (p tomlPlaces) note(path string, e *unstable.Node) string {
	for keys := e.Key(); keys.Next() && len(path) < longestPath; {
		path = keyPath(path, string(keys.Node().Data))
		if _, known := p[path]; !known {
			p[path] = int(keys.Node().Raw.Offset)
		}
	}
	return path
}

// fill makes an item of a value. What lies in a list or an inline table takes its place.
func (p tomlPlaces) fill(it *item, path string, value any) {
	switch value := value.(type) {
	case string:
		it.scalar = kdl.Value{Kind: kdl.String, Text: value}
	case bool:
		it.scalar = boolValue(value)
	case int64:
		it.scalar = kdl.Value{Kind: kdl.Number, Text: strconv.FormatInt(value, 10)}
	case []any:
		it.shape = listShape
		for _, element := range value {
			tomlPlaces{}.fill(it.add("", it.at), "", element)
		}
	case map[string]any:
		it.shape = tableShape
		for key, member := range value {
			if at, placed := p[keyPath(path, key)]; placed {
				p.fill(it.add(key, at), keyPath(path, key), member)
			} else {
				tomlPlaces{}.fill(it.add(key, it.at), "", member)
			}
		}
		slices.SortFunc(it.items, func(a, b item) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.key, b.key)) })
	}
	if it.key == "selector" {
		data, err := json.Marshal(value)
		if err != nil {
			data = []byte(err.Error()) // Which is not JSON, and is refused as such.
		}
		it.json = string(data)
	}
}
