// Package directory joins the catalog and the bus: it finds an agent's mailbox.
package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// EnvRequester names the one flat box that is reached in a real catalog.
const EnvRequester = "ST2_EVAL_REQUESTER"

// Mailbox is a box and its owner.
type Mailbox struct {
	// Agent is nil for a flat box, whose name is then both ID and Address.
	Agent   *spec.Agent
	ID      spec.AgentID
	Address string
	Box     bus.Box
}

// Directory finds mailboxes. As a rule it takes no lock and reads the catalog at most
// once: not at all for an agent that only looks for itself.
type Directory struct {
	Scope scope.Scope
	Bus   bus.Bus
	// Declaration is the file to try first for an ID, and Requester a flat box.
	Declaration, Requester string

	snapshot *catalog.Snapshot
	// generation was read before the snapshot, and whole means that it has been checked since.
	generation catalog.Generation
	whole      bool
	fence      fence
	// excerpts are kept by the words that they are good for. declined means that the supervisor gave none.
	excerpts map[string]*catalog.Snapshot
	declined bool
}

// Open returns the directory of a scope, with the hints in the environment.
func Open(scope scope.Scope) *Directory {
	return &Directory{Scope: scope, Bus: bus.Real(), Declaration: os.Getenv(spec.EnvDeclaration), Requester: os.Getenv(EnvRequester)}
}

// OpenRoot opens the named root, else the one that the environment selects.
// That is $CATALOG, unless it declares nothing and $ST_ROOT moves its boxes.
func OpenRoot(named string, host spec.Host) (*Directory, error) {
	moved := os.Getenv(spec.EnvBusRoot)
	root, err := scope.Catalog(cmp.Or(named, os.Getenv(spec.EnvCatalog), moved))
	if err != nil {
		return nil, err
	}
	d := Open(scope.NewScope(root, host))
	if named != "" || moved == "" {
		return d, nil
	}
	if moved, err = scope.Catalog(moved); err != nil {
		return nil, err
	}
	// An $ST_ROOT above the catalog was inherited from an outer one.
	if strings.HasPrefix(root+"/", moved+"/") {
		return d, nil
	}
	if flat, err := d.Flat(); !flat {
		return d, err
	}
	return Open(scope.NewScope(moved, host)), nil
}

// Snapshot reads the catalog, the first time that it is called.
func (d *Directory) Snapshot() (*catalog.Snapshot, error) {
	var err error
	if d.snapshot == nil {
		d.generation, _ = catalog.ReadGeneration(d.Bus.FS, d.Scope.Catalog) // Mail flows while it is unreadable.
		d.snapshot, err = catalog.Load(d.Bus.FS, d.Scope.Catalog, d.Scope.Host)
	}
	return d.snapshot, err
}

// Flat reports a root that is no catalog, in which any name is a mailbox.
func (d *Directory) Flat() (bool, error) {
	if marked, err := fsys.Exists(d.Bus.FS, filepath.Join(d.Scope.Catalog, ".st2")); marked || err != nil {
		return false, err
	}
	snapshot, err := d.Snapshot()
	if (errors.Is(err, fs.ErrNotExist) || err == nil && snapshot.Empty()) && strings.HasPrefix(d.Declaration, d.Scope.Catalog+"/") {
		gone := fmt.Errorf("cannot find the catalog %s: it was moved or deleted while this agent ran; run st2 down and st2 up where it is now", d.Scope.Catalog)
		if err == nil { // An emptied folder proves that the agent is gone, and a missing one does not.
			gone = fmt.Errorf("%w (the agent is %w)", gone, spec.ErrNotFound)
		}
		return false, gone
	}
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return err == nil && (snapshot.Empty() || d.hostsSpec()), err
}

// hostsSpec reports a folder whose one file is a spec that has been brought up
// here. Its agents would otherwise be taken for a catalog's.
func (d *Directory) hostsSpec() bool {
	file, _ := single.Detect(d.Bus.FS, d.Scope.Catalog)
	if file == nil || len(file.Agents) == 0 {
		return false
	}
	first, err := d.FlatBox(string(file.Agents[0].ID))
	if err != nil {
		return false
	}
	made, _ := fsys.Exists(d.Bus.FS, first.Box.Folder(bus.Inbox))
	return made
}

// Of returns a declared agent's mailbox.
func (d *Directory) Of(a *spec.Agent) Mailbox {
	return Mailbox{Agent: a, ID: a.ID, Address: string(a.Host) + "." + string(a.Address), Box: d.Bus.Agent(a.Source.Dir)}
}

// FlatBox returns the flat box of that name, whatever the root holds.
func (d *Directory) FlatBox(name string) (Mailbox, error) {
	box, err := d.Bus.Flat(d.Scope.Catalog, name)
	return Mailbox{ID: spec.AgentID(name), Address: name, Box: box}, err
}

// ByAddress finds a mailbox by a bare or host-qualified address.
func (d *Directory) ByAddress(word string) (Mailbox, error) { return d.Named(word, spec.ToRoute) }

// Named finds the mailbox of the agent that a person means by a word.
func (d *Directory) Named(word string, use spec.Use) (Mailbox, error) {
	if d.excerpt(word) == nil {
		if err := d.readWhole(); err != nil {
			return Mailbox{}, err
		}
	}
	return d.find(word, func(s *catalog.Snapshot, f *spec.Fleet) (*spec.Agent, error) {
		ref, err := f.Select(word, d.Scope.Host, use)
		if err == nil && s.Broken(ref.Agent.Source.Path) {
			return nil, &spec.SelectError{Ref: word} // Its address and ID are only a guess.
		} else if d.fence != unfenced {
			err = d.behindFence(word, ref.Agent, err)
		}
		return ref.Agent, err
	})
}

// ByID finds a mailbox by exact ID.
func (d *Directory) ByID(id spec.AgentID) (Mailbox, error) {
	if d.snapshot == nil && d.excerpts == nil && strings.HasPrefix(d.Declaration, d.Scope.Catalog+"/") {
		if a, err := catalog.LoadOwn(d.Bus.FS, d.Scope.Catalog, d.Declaration, id); err == nil {
			return d.open(a)
		}
	}
	return d.find(string(id), func(_ *catalog.Snapshot, f *spec.Fleet) (*spec.Agent, error) { return f.ByID(id) })
}

func (d *Directory) find(ref string, pick func(*catalog.Snapshot, *spec.Fleet) (*spec.Agent, error)) (Mailbox, error) {
	switch flat, err := d.Flat(); {
	case err != nil:
		return Mailbox{}, err
	case flat:
		return d.FlatBox(ref)
	}
	snapshot, err := d.About(ref)
	if err != nil {
		return Mailbox{}, err
	}
	// An agent whose file does not load keeps its names, or its mail might go to a namesake.
	a, err := pick(snapshot, snapshot.WithUnloaded())
	if err == nil {
		if snapshot != d.snapshot {
			d.keep(string(a.ID), snapshot)
		}
		return d.open(a)
	}
	if !errors.Is(err, spec.ErrNotFound) {
		return Mailbox{}, err
	}
	if requester, ok := d.requester(); ok && ref == d.Requester {
		return requester, nil
	}
	err = spec.InCatalog(err, d.Scope.Catalog)
	if broken := snapshot.BrokenFiles(); len(broken) > 0 {
		err = fmt.Errorf("%w\n%s cannot be read: run st2 validate", err, broken[0].Rel)
	}
	return Mailbox{}, err
}

func (d *Directory) requester() (Mailbox, bool) {
	m, err := d.FlatBox(d.Requester)
	if err != nil {
		return m, false
	}
	exists, _ := fsys.Exists(d.Bus.FS, m.Box.Folder(bus.Inbox))
	return m, exists
}

// All returns every mailbox that mail can be sent to or has been.
func (d *Directory) All() ([]Mailbox, error) {
	flat, err := d.Flat()
	if err != nil {
		return nil, err
	}
	var all []Mailbox
	if flat {
		entries, err := d.Bus.FS.ReadDir(d.Scope.Catalog)
		for _, e := range entries {
			if m, err := d.FlatBox(e.Name); err == nil && e.Type.IsDir() {
				all = append(all, m)
			}
		}
		return all, fsys.IgnoreMissing(err)
	}
	snapshot, err := d.Snapshot()
	if err != nil {
		return nil, err
	}
	if err := (Folders{d.Scope, d.Bus}).Follow(snapshot.Fleet.Agents(), func() (*spec.Fleet, error) { return snapshot.Fleet, nil }); err != nil {
		return nil, err
	}
	for _, a := range snapshot.Fleet.Agents() {
		all = append(all, d.Of(a))
	}
	if requester, ok := d.requester(); ok {
		all = append(all, requester)
	}
	return all, nil
}

// Declared refuses a flat box, which has no state but its mail.
func (d *Directory) Declared(m Mailbox) error {
	if m.Agent == nil {
		return &spec.SelectError{Ref: m.Address, Catalog: d.Scope.Catalog}
	}
	return nil
}

// awaitWhole takes a reader's lock, and fails while a writer's work is half done.
// A root that no writer has marked is left unmarked, or it would stop being flat.
func (d *Directory) awaitWhole(ctx context.Context) (fsys.Unlock, error) {
	if marked, err := fsys.Exists(d.Bus.FS, filepath.Join(d.Scope.Catalog, catalog.ControlDir)); !marked {
		return func() {}, err
	}
	_, unlock, err := catalog.LockShared(ctx, d.Bus.FS, d.Scope.Catalog)
	return unlock, err
}

// Select returns every agent, or the one with the given bus identity or ID. A
// selection needs the whole catalog, since a broken file might hide a twin.
func (d *Directory) Select(ctx context.Context, identity string, id spec.AgentID) ([]*spec.Agent, error) {
	unlock, err := d.awaitWhole(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	d.snapshot, d.excerpts = nil, nil // Whatever was read before was read without the lock.
	snapshot, err := d.Snapshot()
	if err != nil {
		return nil, err
	}
	if identity == "" && id == "" {
		return snapshot.Fleet.Agents(), nil
	}
	if broken := snapshot.BrokenFiles(); len(broken) > 0 {
		return nil, fmt.Errorf("cannot select one agent while %s cannot be read: run st2 validate", broken[0].Rel)
	}
	a, err := snapshot.Fleet.ByID(id)
	if id == "" {
		a, err = snapshot.Fleet.ByBusIdentity(identity)
	}
	if err != nil {
		return nil, spec.InCatalog(err, d.Scope.Catalog)
	}
	return []*spec.Agent{a}, nil
}
