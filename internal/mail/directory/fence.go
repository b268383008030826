package directory

import (
	"context"
	"errors"
	"fmt"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// fence says what the snapshot is while an apply stands interrupted.
type fence int

const (
	unfenced fence = iota
	// intended is the catalog that the apply will leave.
	intended
	// halfApplied is the files as they lie, since the apply's stage cannot be read.
	halfApplied
)

// readWhole replaces a snapshot that an apply was half way through, which might
// give an address to the wrong agent. It takes a lock only after it has met a writer.
func (d *Directory) readWhole() error {
	files, root := d.Bus.FS, d.Scope.Catalog
	fenced := func() bool { return errors.Is(catalog.CheckFences(files, root), catalog.ErrApplyIncomplete) }
	if _, err := d.Snapshot(); err != nil || d.whole {
		return fsys.IgnoreMissing(err) // A root that is not there is flat.
	}
	if !fenced() {
		// An apply advances the generation before it lowers its fence.
		if generation, _ := catalog.ReadGeneration(files, root); generation == d.generation {
			d.whole = true
			return nil
		}
	}
	unlock, err := catalog.Lock(context.Background(), files, root, fsys.Shared)
	if err != nil {
		return err
	}
	defer unlock()
	if d.snapshot, d.whole = nil, true; fenced() {
		writer := author.Catalog{FS: files, Root: root, Host: d.Scope.Host, Launch: catalog.ProcessContext(root, spec.DefaultSettings())}
		d.fence = intended
		if d.snapshot, err = writer.Intended(); err != nil {
			d.fence = halfApplied
		}
	}
	_, err = d.Snapshot()
	return err
}

// behindFence judges the outcome of a selection.
func (d *Directory) behindFence(word string, a *spec.Agent, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("%w\n%w", spec.InCatalog(err, d.Scope.Catalog), catalog.ErrApplyIncomplete)
	case d.fence == intended:
		// Mail would make the folder that the apply has yet to bring.
		if there, _ := fsys.Exists(d.Bus.FS, a.Source.Dir); there {
			return nil
		}
	case !a.ExplicitAddress:
		return nil // An identity does not change hands.
	}
	return fmt.Errorf("cannot tell who has the address %s: %w", word, catalog.ErrApplyIncomplete)
}
