package dirlog

import (
	"os"
	"slices"
	"strconv"
	"testing"
)

func TestALogSaysWhenItIsNotWhole(t *testing.T) {
	var l Log
	defer l.Close()
	dir := t.TempDir()
	touch := func(name string) {
		if err := os.WriteFile(dir+"/"+name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(from Cursor, whole bool, names ...string) Cursor {
		t.Helper()
		c := l.Since(dir, from)
		if c.Whole != whole || !slices.Equal(c.Names, names) {
			t.Fatalf("since %v: %+v", from, c)
		}
		return c.Next
	}
	start := expect(Cursor{}, false)
	touch("a")
	touch(".temporary")
	expect(start, true, "a")
	touch("b")
	next := expect(start, true, "a", "b")
	expect(next, true)
	expect(start, false)

	for n := range mostNames + 1 {
		touch(strconv.Itoa(n))
	}
	next = expect(next, false)
	expect(next, true)
	for range mostFolders {
		l.Since(t.TempDir(), Cursor{})
	}
	expect(next, false)
}
