package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	// json is the whole value, for a resource's selector.
	json func() string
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
	case json.Number, int64:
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

// parseJSON keeps repeated keys, which json.Unmarshal would hide.
func (d *decoder) parseJSON() (item, bool) {
	var raw json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(d.src), &raw)); ok {
		d.report(Error, ParseError, max(int(syntax.Offset)-1, 0), "%v: JSON takes double quotes, and no comments or trailing commas", syntax)
		return item{}, false
	}
	tokens := json.NewDecoder(strings.NewReader(d.src))
	tokens.UseNumber()
	return d.jsonItem(tokens, 0), true
}

// jsonItem reads the next value of a document that is known to be valid.
func (d *decoder) jsonItem(tokens *json.Decoder, depth int) item {
	next := func() int { return len(d.src) - len(strings.TrimLeft(d.src[tokens.InputOffset():], " \t\r\n,:")) }
	start := next()
	it := item{at: start, scalar: kdl.Value{Kind: kdl.Null}}
	switch d.src[start] {
	case '[':
		it.shape = listShape
	case '{':
		it.shape = tableShape
	}
	if it.shape != scalarShape && depth == itemDepth {
		_ = tokens.Decode(new(json.RawMessage))
	} else if token, _ := tokens.Token(); it.shape == scalarShape {
		it.scalar = scalarOf(token)
	} else {
		for tokens.More() {
			at, key := next(), ""
			if it.shape == tableShape {
				token, _ = tokens.Token()
				key, _ = token.(string)
			}
			child := d.jsonItem(tokens, depth+1)
			child.at, child.key = at, key
			it.items = append(it.items, child)
		}
		_, _ = tokens.Token()
	}
	text := d.src[start:tokens.InputOffset()]
	it.json = func() string { return text }
	return it
}

func (d *decoder) parseTOML() (item, bool) {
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
	return tomlItem(doc, tomlPlaces(d.src), 0, 0), true
}

// places holds the offset of each key of a TOML table, which decoding forgets.
type places struct {
	at   int
	keys map[string]*places
}

func tomlPlaces(src string) *places {
	root := &places{}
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
		if e := parser.Expression(); e.Kind == unstable.KeyValue {
			descend(table, e.Key())
		} else if e.Kind == unstable.Table || e.Kind == unstable.ArrayTable {
			table = descend(root, e.Key())
		}
	}
	return root
}

// tomlItem converts a decoded value. Inside an inline table or a list, where p
// is nil, a value takes its parent's place.
func tomlItem(v any, p *places, at, depth int) item {
	if p == nil {
		p = &places{at: at}
	}
	it := item{at: p.at, scalar: scalarOf(v), json: func() string {
		data, err := json.Marshal(v)
		if err != nil {
			return err.Error() // Which is not JSON, and is refused as such.
		}
		return string(data)
	}}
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
		it.shape = tableShape
		for _, key := range slices.Sorted(maps.Keys(v)) {
			child := tomlItem(v[key], p.keys[key], p.at, depth+1)
			child.key = key
			it.items = append(it.items, child)
		}
		slices.SortStableFunc(it.items, func(a, b item) int { return a.at - b.at })
	}
	return it
}
