package kdl_test

import (
	"testing"

	"github.com/st2/st2/catalog/kdl"
)

func FuzzSalvageKeepsItsPlacesInsideTheSource(f *testing.F) {
	for _, seed := range []string{`agent "a" { id "x`, "}}agent{{;a{b c=\"d\"}}}\nagent #\"", `agent { x """`, "agent \xe9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		var check func(nodes []kdl.Node)
		check = func(nodes []kdl.Node) {
			for _, n := range nodes {
				if src[n.Span.Start:][:len(n.Name)] != n.Name {
					t.Errorf("%q has no %q at %d", src, n.Name, n.Span.Start)
				}
				check(n.Children)
			}
		}
		check(kdl.Salvage(src, "agent"))
	})
}
