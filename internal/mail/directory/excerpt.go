package directory

import (
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/fsys"
)

const (
	// excerptPatience keeps a busy or frozen supervisor from holding up a command that can do without it.
	excerptPatience = 100 * time.Millisecond
	// Past these, reading the whole catalog may be the cheaper way.
	mostExcerpts, mostWords, mostFiles, mostDots = 32, 256, 512, 16
)

// About returns a snapshot in which the words, and the names of the agents that
// they may mean, select as they do in the whole catalog. It says nothing of
// other agents. A resident supervisor names the few files that this takes; with
// none, or one that is not sure, it is the whole catalog.
func (d *Directory) About(words ...string) (*catalog.Snapshot, error) {
	if s := d.excerpt(words...); s != nil {
		return s, nil
	}
	return d.Snapshot()
}

// excerpt is nil where the whole catalog must be read, or has been.
func (d *Directory) excerpt(words ...string) *catalog.Snapshot {
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	key := strings.Join(words, "\x00")
	if s := d.excerpts[key]; s != nil {
		return s
	}
	if _, onDisk := d.Bus.FS.(fsys.OS); !onDisk || d.snapshot != nil || d.declined || len(d.excerpts) >= mostExcerpts ||
		len(words) > mostWords || slices.ContainsFunc(words, func(w string) bool { return strings.Count(w, ".") > mostDots }) {
		return nil
	}
	s := d.askExcerpt(words)
	if d.declined = s == nil; s != nil {
		d.keep(key, s)
	}
	return s
}

func (d *Directory) keep(key string, s *catalog.Snapshot) {
	if d.excerpts == nil {
		d.excerpts = map[string]*catalog.Snapshot{}
	}
	if d.excerpts[key] == nil {
		d.excerpts[key] = s
	}
}

// askExcerpt leaves a catalog that a writer has touched meanwhile to readWhole.
func (d *Directory) askExcerpt(words []string) *catalog.Snapshot {
	files, root := d.Bus.FS, d.Scope.Catalog
	before, err := catalog.ReadGeneration(files, root)
	if err != nil {
		return nil
	}
	reply, err := control.Ask(d.Scope, control.Request{Op: control.Excerpt, Words: words}, excerptPatience)
	if err != nil || !reply.Sure || len(reply.Files) > mostFiles {
		return nil
	}
	s := catalog.LoadExcerpt(files, root, d.Scope.Host, reply.Files)
	if catalog.CheckFences(files, root) != nil {
		return nil
	}
	if after, err := catalog.ReadGeneration(files, root); err != nil || after != before {
		return nil
	}
	return s
}
