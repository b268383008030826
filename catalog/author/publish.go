package author

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/overlay"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// Publication asks for one agent to be created or replaced.
type Publication struct {
	Source *Source
	// Input is the digest that Source must have.
	Input Digest
	// Expect is the digest of the agent.kdl to replace, or empty if there must be none.
	Expect Digest
	// Assertion is the ownership marker that the caller claims, if any.
	Assertion *string
}

// PublishReceipt reports a publication.
type PublishReceipt struct {
	Status      Status       `json:"status"`
	BusIdentity string       `json:"busId"`
	ID          spec.AgentID `json:"id"`
	Path        string       `json:"path"`
	Input       Digest       `json:"inputSha256"`
	Before      Digest       `json:"beforeSha256,omitempty"`
	After       Digest       `json:"afterSha256"`
	// ManagedBy is an assertion that the replaced declaration confirmed.
	ManagedBy *string `json:"managedBy,omitempty"`
}

const (
	publication      = "publication"
	invalidCandidate = "candidate fails full-catalog validation"
)

// Publish puts an agent at its canonical place, if the expectation holds and
// the whole catalog stays admissible.
func (c Catalog) Publish(ctx context.Context, p Publication) (PublishReceipt, error) {
	s := p.Source
	r := PublishReceipt{
		Status: Published, Path: c.abs(declarationPath(s.host, s.identity)), Input: s.Digest, After: digestOf(s.declaration()),
	}
	switch {
	case s.Kind == BundleSource && p.Expect != "":
		return r, errors.New("bundle publication is create-only: use --expect-absent, or publish its agent.kdl with --spec")
	case p.Input != s.Digest:
		return r, fmt.Errorf("publication input precondition failed: the source has the digest %s, not %s", s.Digest, p.Input)
	case checkAssertion(p.Assertion) != nil:
		return r, headed(publication, checkAssertion(p.Assertion))
	}
	unlock, err := c.lock(ctx, "")
	if err != nil {
		return r, err
	}
	defer unlock()
	incumbent, err := c.checkIncumbent(p, &r)
	if err != nil {
		return r, err
	}
	loader := c.loader(c.FS)
	live, _, err := loader.RefreshAll()
	if err != nil {
		return r, err
	}
	candidate, err := c.admitSource(live, s, incumbent, p.Assertion)
	if err != nil {
		return r, err
	}
	r.ID, r.BusIdentity = candidate.ID, candidate.BusIdentity()
	if r.Status == Unchanged {
		return r, nil
	}
	if err := c.commit(func(t *commit) error { return t.place(s, incumbent) }); err != nil {
		return r, fmt.Errorf("cannot publish %s: %w", r.BusIdentity, err)
	}
	if live, _, err = loader.RefreshAll(); err == nil {
		err = c.validate(c.FS, live)
	}
	if err != nil {
		return r, fmt.Errorf("%s is published, but something else changed meanwhile and the catalog fails full validation:\n%w", r.BusIdentity, err)
	}
	return r, nil
}

// checkIncumbent holds the declaration to be replaced, which may be nil, to the
// publication's conditions.
func (c Catalog) checkIncumbent(p Publication, r *PublishReceipt) (*held, error) {
	const failed = "publish precondition failed: "
	incumbent, err := c.hold(r.Path)
	if errors.Is(err, fs.ErrNotExist) {
		if p.Expect != "" {
			return nil, fmt.Errorf(failed+"%s does not exist; use --expect-absent", r.Path)
		}
		if p.Source.Kind == BundleSource {
			dir := bundleDir(p.Source.host, p.Source.identity)
			return nil, c.refuseIfPresent(dir, fmt.Errorf(failed+"%s already exists, without %s", c.abs(dir), declarationFile))
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	r.Before = digestOf(incumbent.data)
	if r.Before == r.After {
		r.Status = Unchanged
	}
	if r.Status != Unchanged || p.Assertion != nil {
		markers := markersOf(incumbent.data, c.declaredIn(declarationPath(p.Source.host, p.Source.identity), incumbent.data))
		if err := checkOwner(r.Path, markers, p.Assertion); err != nil {
			return nil, headed(publication, err)
		}
		r.ManagedBy = p.Assertion
	}
	switch {
	case p.Expect == "" && r.Status != Unchanged:
		return nil, fmt.Errorf(failed+"%s already exists, with the digest %s", r.Path, r.Before)
	case p.Expect != "" && p.Expect != r.Before:
		return nil, fmt.Errorf(failed+"%s has the digest %s, not %s", r.Path, r.Before, p.Expect)
	case p.Source.Kind == BundleSource && !c.holdsBundle(p.Source):
		return nil, fmt.Errorf(failed+"%s already exists, with other files than this bundle's", path.Dir(r.Path))
	}
	return &incumbent, nil
}

func (c Catalog) holdsBundle(s *Source) bool {
	scan := &scanner{Catalog: c, dir: c.abs(bundleDir(s.host, s.identity))}
	for _, rel := range s.files.paths() {
		if there, err := scan.read(rel); err != nil || !there.equal(s.files[rel]) {
			return false
		}
	}
	return true
}

// Preview returns live as it would be with a spec published, and every issue
// that the publication would meet. Ownership and expectations are left out:
// they depend on the publisher's flags.
func (c Catalog) Preview(live *catalog.Snapshot, file string) (*catalog.Snapshot, catalog.Issues) {
	next, view, issues := live, c.FS, catalog.Issues{}
	s, err := ReadSpec(c.FS, file)
	if err == nil {
		var incumbent *held
		if h, unread := c.hold(c.abs(declarationPath(s.host, s.identity))); unread == nil {
			incumbent = &h
		} else {
			err = fsys.IgnoreMissing(unread)
		}
		next, view = c.withSource(live, s)
		a, refusal := c.placed(next, s, incumbent)
		if a != nil && incumbent != nil {
			was := c.declaredIn(declarationPath(s.host, s.identity), incumbent.data)
			refusal = cmp.Or(refusal, headed(publication, checkIDsLast(was, []*spec.Agent{a})))
		}
		err = cmp.Or(err, refusal)
	}
	if err != nil {
		for fault := range strings.SplitSeq(err.Error(), "\n") {
			issues = append(issues, catalog.Issue{Severity: catalog.Error, Code: catalog.CandidateError, Path: ".", Message: fault})
		}
	}
	return next, append(issues, next.Admit(view, c.context(next))...)
}

// admitSource checks the catalog as it would be with s in it.
func (c Catalog) admitSource(live *catalog.Snapshot, s *Source, incumbent *held, assertion *string) (*spec.Agent, error) {
	next, view := c.withSource(live, s)
	a, err := c.placed(next, s, incumbent)
	if err != nil {
		return nil, err
	}
	touched := map[string][]byte{}
	if rel := declarationPath(s.host, s.identity); incumbent == nil {
		touched[rel] = nil
	} else if !bytes.Equal(incumbent.data, s.declaration()) {
		touched[rel] = incumbent.data
	}
	return a, headed(publication, c.admit(change{next, view, touched, assertion, invalidCandidate}))
}

// withSource returns the catalog, and its files, as they would be with s in it.
func (c Catalog) withSource(next *catalog.Snapshot, s *Source) (*catalog.Snapshot, fsys.FS) {
	dir, view := c.abs(bundleDir(s.host, s.identity)), overlay.New(c.FS)
	for rel, f := range s.files {
		view.Put(dir+"/"+rel, f.data, f.perm())
		if !strings.Contains(rel, "/") && catalog.IsCandidate(rel) && (path.Ext(rel) == ".kdl" || strings.HasPrefix(rel, "agent.")) {
			next = next.WithFile(dir+"/"+rel, f.data)
		}
	}
	for _, rel := range s.folders {
		view.PutDir(dir + "/" + rel)
	}
	return next, view
}

// placed finds the agent of s in next, and checks its ID.
func (c Catalog) placed(next *catalog.Snapshot, s *Source, incumbent *held) (*spec.Agent, error) {
	at := c.abs(declarationPath(s.host, s.identity))
	agents := next.Fleet.InFile(at)
	if len(agents) != 1 || !catalog.Searched(bundleDir(s.host, s.identity)) {
		return nil, fmt.Errorf("cannot publish to %s: the catalog reads no declaration from there; choose another host or identity", path.Dir(at))
	}
	return agents[0], headed(publication, c.checkID(next, agents[0], incumbent))
}

// checkID keeps a published agent's ID explicit, and apart from the archive's.
func (c Catalog) checkID(next *catalog.Snapshot, a *spec.Agent, incumbent *held) error {
	first := incumbent == nil && next.Fleet.Len() == 1
	if !a.ExplicitID && (first || next.Fleet.HasExplicitIDs()) {
		return refuse(IDMissing, "%s needs an id: write a UUIDv7 for a new agent, or its present ID for one that exists", a.BusIdentity())
	}
	for _, gone := range archive.Read(c.FS, c.Root).Entries {
		if gone.AgentID() == a.ID {
			return refuse(DuplicateID, "the archived agent %s has the ID %q: unarchive it, or use a new ID", gone.BusIdentity, a.ID)
		}
	}
	return nil
}

// place stages a source. A new agent's folder appears whole, by one rename.
func (t *commit) place(s *Source, incumbent *held) error {
	dir := bundleDir(s.host, s.identity)
	present, err := t.exists(dir)
	if err != nil {
		return err
	}
	if present {
		if err := t.makeRoom(dir + "/" + declarationFile); err != nil {
			return err
		}
		if incumbent != nil {
			return t.replace(*incumbent, s.declaration())
		}
		return t.put(dir+"/"+declarationFile, s.declaration(), 0o644, false)
	}
	if err := t.makeRoom(dir); err != nil {
		return err
	}
	temp := t.temp()
	t.moves = []move{{From: temp, To: dir}}
	made, err := t.writeTree(temp, s.files, s.folders)
	t.staged = append(t.staged, made...)
	return err
}
