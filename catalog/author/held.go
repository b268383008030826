package author

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/internal/sys/fsys"
)

// held is a file as a writer read it. People and sync tools take no lock, so
// it is looked at again just before it is replaced.
type held struct {
	path string
	info fsys.Info
	data []byte
}

func (c Catalog) hold(path string) (held, error) {
	h := held{path: path}
	var err error
	if h.info, err = c.FS.Lstat(path); err == nil {
		if !h.info.Mode.IsRegular() {
			return h, refuse(UnsafePath, "cannot use %s: it is not a regular file", path)
		}
		h.data, err = c.FS.ReadFile(path, kdl.MaxBytes)
	}
	if err != nil {
		return h, refuse(ReadFailed, "cannot read the declaration: %w", err)
	}
	return h, nil
}

// revision is a file with the bytes that are to replace it.
type revision struct {
	held
	next []byte
}

// replace stages new bytes for a held file, which keeps its mode.
func (t *commit) replace(h held, data []byte) error {
	t.replaced = append(t.replaced, revision{h, data})
	rel, _ := t.rel(h.path)
	if err := t.put(rel, data, h.info.Mode.Perm(), true); err != nil {
		return fmt.Errorf("cannot stage %s: %w", rel, err)
	}
	return nil
}

func (t *commit) checkUnmoved() error {
	return t.each(len(t.replaced), func(i int) error { return t.checkHeld(t.replaced[i].held) })
}

func (c Catalog) checkHeld(h held) error {
	now, err := c.hold(h.path)
	if err != nil || now.info != h.info || !bytes.Equal(now.data, h.data) {
		return errors.Join(h.changed(), err)
	}
	return nil
}

func (h held) changed() error {
	return refuse(SourceChanged, "cannot replace %s: it changed meanwhile; try again", h.path)
}

// swap makes a replacing move by an exchange, since no look before a rename can
// prove what it will overwrite. If a hand edit comes out, it is put back. After
// a failure, undone says whether the move has been taken back.
func (t *commit) swap(m move, r revision) (undone bool, err error) {
	exchange := func() error { return t.FS.Exchange(t.abs(m.From), r.path) }
	cameOut := func(data []byte) bool {
		out, err := t.hold(t.abs(m.From))
		return err == nil && out.info.Mode.Perm() == r.info.Mode.Perm() && bytes.Equal(out.data, data)
	}
	if err := exchange(); err != nil {
		if moved := t.checkHeld(r.held); moved != nil || !onlyPlainRenames(err) {
			return true, errors.Join(moved, err)
		}
		return true, t.rename(m)
	}
	if cameOut(r.data) {
		_ = t.FS.Remove(t.abs(m.From)) // Or the sweep does, at the cost of a flush.
		return false, nil
	}
	if err = exchange(); err == nil && cameOut(r.next) {
		return true, r.changed()
	}
	// It was saved a second time, or cannot go back.
	return err == nil, errors.Join(fmt.Errorf("%w, and see the other version in %s", r.changed(), t.abs(displacedDir)), err, t.keep(m.From, m.To, false))
}
