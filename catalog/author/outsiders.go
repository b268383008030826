package author

import (
	"fmt"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
)

// gatherOutsiders adds the live declarations that lie outside the projection. No apply
// writes them, but its result depends on them, so the live digest covers them.
func (s *scanner) gatherOutsiders(p *capture) error {
	rest, err := s.load(without{s.FS, s.Root, p.files})
	if err != nil {
		return err
	}
	p.rest, p.outsiders = rest.WithoutFile(s.abs(configFile)), tree{}
	for _, at := range p.rest.Declaring() {
		rel := rest.Rel(at)
		if _, projected := p.files[rel]; projected {
			p.rest = p.rest.WithoutFile(at)
			continue
		}
		data, err := s.FS.ReadFile(at, maxFileBytes)
		if err != nil {
			return fmt.Errorf("cannot capture a declaration: %w", err)
		}
		p.outsiders[rel] = file{data: data}
	}
	return nil
}

// without lists the projected bundles of a catalog as empty.
type without struct {
	fsys.FS
	root      string
	projected tree
}

func (w without) ReadDir(dir string) ([]fsys.Entry, error) {
	rel, _ := below(w.root, dir)
	if _, projected := w.projected[rel+"/"+declarationFile]; projected {
		return nil, nil
	}
	return w.FS.ReadDir(dir)
}

// replacing is the catalog with desired in place of live's projection. live is nil if there is none.
func (c Catalog) replacing(live, desired *capture, what string) change {
	view := desired.over(c.FS, c.Root)
	for _, rel := range desired.lacking {
		view.Hide(c.abs(rel))
	}
	ch := change{after: desired.snapshot, view: view, invalid: what + " catalog fails full validation"}
	if live != nil {
		ch.after = ch.after.Joined(live.rest)
	}
	return ch
}

// touched lists what an install changes, as admission wants it.
func (w *install) touched() map[string][]byte {
	touched := map[string][]byte{}
	for _, rels := range [][]string{w.writes, w.deletes} {
		for _, rel := range rels {
			if dir, _, inside := bundleOf(rel); inside {
				rel = dir + "/" + declarationFile
			}
			touched[rel] = w.known.files[rel].data
		}
	}
	return touched
}

// Intended returns the catalog that an interrupted apply will leave once it is resumed.
func (c Catalog) Intended() (*catalog.Snapshot, error) {
	marker, desired, err := c.readInterrupted()
	if err != nil {
		return nil, err
	}
	projected := tree{}
	for _, rel := range append(desired.files.paths(), marker.OriginalPaths...) {
		projected[rel] = file{}
	}
	live := &capture{projection: &projection{files: projected}}
	if err := (&scanner{Catalog: c}).gatherOutsiders(live); err != nil {
		return nil, err
	}
	return desired.snapshot.Joined(live.rest), nil
}
