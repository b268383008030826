package catalog

import (
	"sync"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// scratch is the working memory of one file, which the next reuses. A short
// command would otherwise spend more on fresh pages than on parsing.
type scratch struct {
	kdl  kdl.Parser
	toml unstable.Parser
	// bytes is the source, for the libraries that take no string.
	bytes      []byte
	root       item
	nodes      slab[kdl.Node]
	entries    slab[kdl.Entry]
	properties spec.Pairs
	seen       seen
	tasks      []taskDraft
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) release() {
	s.nodes, s.entries = s.nodes[:0], s.entries[:0]
	scratches.Put(s)
}

// slab holds many short lists side by side.
type slab[T any] []T

// take returns an empty list with room for n.
func (s *slab[T]) take(n int) []T {
	if cap(*s)-len(*s) < n {
		*s = make([]T, 0, max(2*cap(*s), n))
	}
	start := len(*s)
	*s = (*s)[:start+n]
	return (*s)[start : start : start+n]
}
