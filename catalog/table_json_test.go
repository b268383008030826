package catalog

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/st2/st2/catalog/kdl"
)

// plain is the item as encoding/json gives it.
func (it *item) plain(depth int) any {
	if it.shape != scalarShape && depth == jsonDepth {
		return decodeJSON(it.json)
	}
	list, table := []any{}, map[string]any{}
	for _, member := range it.items {
		value := member.plain(depth + 1)
		list, table[member.key] = append(list, value), value
	}
	switch {
	case it.shape == listShape:
		return list
	case it.shape == tableShape:
		return table
	case it.isNull():
		return nil
	case it.scalar.Kind == kdl.Bool:
		return it.scalar.True()
	case it.scalar.Kind == kdl.Number:
		return json.Number(it.scalar.Text)
	}
	return it.scalar.Text
}

func decodeJSON(text string) (value any) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	_ = d.Decode(&value)
	return value
}

func FuzzTheJSONCursorAgreesWithTheLibrary(f *testing.F) {
	for _, seed := range []string{
		`7`, ` "a\\" `, `[]`, "{\"a\\\"\\u00e9\" :\t[1.5e3,true , false,null],\n\"\":{}}", `{"a":{"b":[[{"c":["]}"]}],-0]},"a":"\ud83d"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		if !json.Valid([]byte(src)) || !utf8.ValidString(src) {
			return
		}
		root := newItem("", 0)
		(&jsonCursor{src: src}).value(root, 0)
		if got, want := root.plain(0), decodeJSON(src); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v, want %#v", src, got, want)
		}
	})
}
