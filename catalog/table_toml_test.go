package catalog

import (
	"fmt"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/st2/st2/catalog/kdl"
)

// holds reports whether the item is the value that the library decoded.
func (it *item) holds(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, want := range value {
			if got := it.member(key); got == nil || !got.holds(want) {
				return false
			}
		}
		return it.shape == tableShape && len(it.items) == len(value)
	case []any:
		for i, want := range value {
			if i >= len(it.items) || !it.items[i].holds(want) {
				return false
			}
		}
		return it.shape == listShape && len(it.items) == len(value)
	case string:
		return it.scalar == kdl.Value{Kind: kdl.String, Text: value}
	case bool:
		return it.scalar == boolValue(value)
	case int64:
		return it.scalar == kdl.Value{Kind: kdl.Number, Text: fmt.Sprint(value)}
	}
	return it.shape == scalarShape && it.scalar == kdl.Value{Kind: kdl.Null}
}

func FuzzTOMLItemsAgreeWithTheLibrary(f *testing.F) {
	for _, seed := range []string{
		"a = 1\nb.c = 'x'\nb.d = \"\\u00e9\\n\"\n'' = ''\n", "a = '''\nx\n'''\n\"b\\t\" = \"\"\"x\\\n  y\"\"\"\"\n",
		"a = [0x10, -0, 1_0, +3, 0o7, 0b1, 1.5, true, 1979-05-27, [{b.c = 1, b.d = 2}]]", "a = 9223372036854775808", "a = 1979-13-01", "a = 01",
		"a = 1\na = 2", "a = {b = 1, b = 2}", "a = {b = {}, b.c = 1}", "a = {}\na.b = 1", "a = {b.c = 1}\na.b.d = 1", "a = {}\n[a.b]", "a = [{}]\n[a.b]",
		"[a]\n[a]", "[a.b]\n[a]\nc = 1", "[a.b]\n[a]\nb.c = 1", "a.b = 1\n[a]", "a.b = 1\n[a.c]", "a = 1\n[a.b]",
		"[[a]]\nb = 1\n[a.c]\n[[a]]\nb = 2\n[[a.c]]", "a = []\n[[a]]", "[a]\n[[a]]", "[resource.r]\nselector = {a = 1.5}", "a = \nb",
	} {
		f.Add(seed)
	}
	reused := new(scratch)
	f.Fuzz(func(t *testing.T, src string) {
		if len(src) > maxTOMLItems {
			return
		}
		var want map[string]any
		err := toml.Unmarshal([]byte(src), &want)
		reused.bytes = []byte(src)
		d := decoder{file: &File{}, src: src, scratch: reused}
		if ok := d.parseTOML(); ok != (err == nil) || ok && !reused.root.holds(want) {
			t.Errorf("%q gives %+v and %v, want %v and %v", src, reused.root, d.file.Issues, want, err)
		}
	})
}
