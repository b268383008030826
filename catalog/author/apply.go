package author

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

// Application asks for the live projection to be replaced by a prepared one.
type Application struct {
	Prepared string
	// Input is the prepared folder's digest, and Expect the live catalog's.
	Input, Expect Digest
	// Raw takes Expect as a raw digest, so the live catalog need not parse.
	Raw bool
	// Assertion is the ownership marker that the caller claims, if any.
	Assertion *string
}

// ApplyReceipt reports an apply.
type ApplyReceipt struct {
	Schema    string  `json:"schema"`
	Status    Status  `json:"status"`
	Catalog   string  `json:"catalog"`
	Prepared  *string `json:"prepared"`
	Before    Digest  `json:"beforeSha256"`
	After     Digest  `json:"afterSha256"`
	Entries   int     `json:"entries"`
	Recovered bool    `json:"recovered"`
	// Displaced lists the hand edits that this or an earlier apply moved out of
	// its way, and that nobody has deleted since.
	Displaced []Displaced `json:"-"`
}

const (
	applyMarkerSchema    = "st2.catalog-apply-incomplete.v1"
	rawApplyMarkerSchema = "st2.catalog-raw-preimage-apply-incomplete.v1"
)

// applyRecord is the fence of an apply. With the stage, it is all that a resume needs.
type applyRecord struct {
	Schema          string   `json:"schema"`
	Stage           string   `json:"stageName"`
	Expected        Digest   `json:"expectedRootSha256"`
	Prepared        Digest   `json:"preparedRootSha256"`
	OriginalModules []string `json:"originalProfileModules"`
	OriginalPaths   []string `json:"originalPaths"`
}

func (c Catalog) applyReceipt(m applyRecord, desired *capture) ApplyReceipt {
	return ApplyReceipt{
		Schema: strings.Replace(m.Schema, "-incomplete", "", 1), Status: Applied, Catalog: c.Root,
		Before: m.Expected, After: m.Prepared, Entries: len(desired.files),
	}
}

// Apply makes the live projection equal a prepared one. Runtime state and
// whatever else lies outside the projection stay as they are.
func (c Catalog) Apply(ctx context.Context, req Application) (ApplyReceipt, error) {
	if err := checkAssertion(req.Assertion); err != nil {
		return ApplyReceipt{}, headed("apply", err)
	}
	desired, err := c.gatherPrepared(req.Prepared)
	if err != nil {
		return ApplyReceipt{}, err
	}
	a := &applier{Catalog: c, Application: req, desired: desired}
	a.checkInput = sync.OnceValue(a.interpretInput)
	// Files that the input digest covers are bound to it, and can be parsed later.
	if !desired.isCoveredBy(req.Input) && a.checkInput() != nil {
		return ApplyReceipt{}, a.checkInput()
	}
	unlock, err := c.lock(ctx, "")
	if err != nil {
		return ApplyReceipt{}, cmp.Or(a.checkInput(), err)
	}
	defer unlock()
	if err := a.prepare(); err != nil {
		_ = c.sweep() // Or the next writer does.
		return ApplyReceipt{}, err
	}
	r := c.applyReceipt(a.marker, desired)
	r.Prepared = &desired.source.dir
	if a.work.idle() {
		r.Status = Unchanged
		return r, a.work.dropLeftovers()
	}
	return c.finishApply(r, a.work, c.record(applyMarker, jsonLine(a.marker)))
}

// applier is an apply on its way to the fence.
type applier struct {
	Catalog
	Application
	desired, live *capture
	checkInput    func() error
	marker        applyRecord
	work          *install
}

func (a *applier) interpretInput() error {
	if err := a.desired.interpret(); err != nil {
		return err
	}
	if got := a.desired.root(); got != a.Input {
		return fmt.Errorf("catalog apply input precondition failed: %s has the digest %s, not %s", a.desired.source.dir, got, a.Input)
	}
	return nil
}

func (a *applier) admitDesired() error {
	ch := a.replacing(a.live, a.desired, "prepared")
	if a.work != nil {
		ch.touched, ch.assertion = a.work.touched(), a.Assertion
	}
	return cmp.Or(headed("apply", a.admit(ch)), a.checkPTYRoot(a.desired, "apply"))
}

// prepare checks the apply and stages it. The caller holds the lock.
func (a *applier) prepare() (err error) {
	a.live, err = (&scanner{Catalog: a.Catalog, dir: a.Root, raw: a.Raw}).gather()
	if err != nil {
		a.live = nil
		if err := a.checkInput(); err != nil {
			return err
		}
		return cmp.Or(a.admitDesired(), suggestRaw(err))
	}
	a.marker = applyRecord{
		applyMarkerSchema, stageName + string(a.Input), a.Expect, a.Input,
		append([]string{}, a.live.modules...), append([]string{}, a.live.files.paths()...),
	}
	if a.Raw {
		a.marker.Schema = rawApplyMarkerSchema
	}
	a.work = a.planInstall(a.desired.projection, a.live.projection, a.marker.OriginalPaths)
	// Live files that the expected digest covers were parsed when it was made.
	covered := a.live.isCoveredBy(a.Expect)
	check := sync.OnceValue(func() error {
		if err := a.checkInput(); err != nil {
			return err
		}
		return a.together(a.admitDesired, func() error { return a.checkLive(covered) })
	})
	if a.work.idle() || !covered && check() != nil {
		return check()
	}
	if err := a.work.stage(func() ([]string, error) { return a.work.writeResumeFiles(a.marker.Stage) }, check); err != nil {
		return cmp.Or(check(), fmt.Errorf("cannot stage the prepared catalog: %w", err))
	}
	return a.work.checkUntouched()
}

func (a *applier) checkLive(covered bool) error {
	if !covered {
		if err := a.live.interpret(); err != nil {
			return suggestRaw(err)
		}
		a.marker.Expected = a.live.root()
	}
	switch {
	case a.work.idle():
		return nil
	case !a.Raw && a.ptyRoot(a.live) != a.ptyRoot(a.desired):
		return fmt.Errorf("catalog apply refuses an effective pty-root change, from %s to %s: running terminals would be lost",
			a.ptyRoot(a.live), a.ptyRoot(a.desired))
	case a.marker.Expected != a.Expect:
		return fmt.Errorf("catalog apply precondition failed: the live catalog has the digest %s, not %s; take a new snapshot",
			a.marker.Expected, a.Expect)
	}
	return a.work.checkRoom()
}

func suggestRaw(err error) error {
	return fmt.Errorf("%w\nTo replace a live catalog that does not load, use --raw-preimage", err)
}

func (c Catalog) finishApply(r ApplyReceipt, work *install, err error) (ApplyReceipt, error) {
	if err == nil {
		err = work.run()
	}
	if err == nil {
		err = c.together(work.dropOld, work.conclude)
	}
	if err == nil {
		_ = c.recoverCommit() // This only tidies up, as the next writer would.
		r.Displaced = c.listDisplaced()
		return r, nil
	}
	if fenced, unknown := c.exists(applyMarker); !fenced && unknown == nil {
		return r, fmt.Errorf("cannot apply the catalog: %w", err)
	}
	return r, fmt.Errorf("%w\n%w", err, errApplyIncomplete)
}

// ResumeApply finishes an interrupted apply from its marker and its stage.
func (c Catalog) ResumeApply(ctx context.Context) (ApplyReceipt, error) {
	unlock, err := c.lock(ctx, applyMarker)
	if err != nil {
		return ApplyReceipt{}, err
	}
	defer unlock()
	marker, desired, err := c.readInterrupted()
	if err != nil {
		return ApplyReceipt{}, err
	}
	r, work := c.applyReceipt(marker, desired), c.planInstall(desired.projection, &projection{}, marker.OriginalPaths)
	r.Recovered = true
	if err = work.emptySlots(marker.OriginalPaths); err == nil {
		err = work.stage(func() ([]string, error) { return nil, nil }, func() error { return nil })
	}
	if err == nil {
		err = c.FS.SyncVolume(c.Root) // What the dead writer did may not be on the disk yet.
	}
	return c.finishApply(r, work, err)
}

func (c Catalog) readInterrupted() (applyRecord, *capture, error) {
	marker, err := c.readApplyMarker()
	if errors.Is(err, fs.ErrNotExist) {
		return marker, nil, errors.New("catalog apply --resume requires an incomplete apply marker, and there is none")
	}
	if err != nil {
		return marker, nil, fmt.Errorf("cannot resume from %s: %w", c.abs(applyMarker), err)
	}
	desired, err := c.readStage(controlDir + "/" + marker.Stage)
	if err == nil && desired.root() != marker.Prepared {
		err = fmt.Errorf("%s has the digest %s", marker.Stage, desired.root())
	}
	if err != nil {
		return marker, nil, fmt.Errorf("cannot resume, because the stage is damaged: %w", err)
	}
	return marker, desired, nil
}

// readApplyMarker is strict, because a resume deletes the paths that it names.
func (c Catalog) readApplyMarker() (m applyRecord, err error) {
	data, err := c.FS.ReadFile(c.abs(applyMarker), maxFileBytes)
	if err != nil {
		return m, err
	}
	in := json.NewDecoder(bytes.NewReader(data))
	in.DisallowUnknownFields()
	switch err := in.Decode(&m); {
	case err != nil:
		return m, err
	case m.Schema != applyMarkerSchema && m.Schema != rawApplyMarkerSchema:
		return m, fmt.Errorf("its schema %q is unknown", m.Schema)
	case in.More() || m.Stage != stageName+string(m.Prepared) || m.OriginalPaths == nil:
		return m, errors.New("it is malformed")
	}
	for i, rel := range m.OriginalPaths {
		_, _, inBundle := bundleOf(rel)
		projected := inBundle || rel == configFile || strings.HasPrefix(rel, templatesDir+"/") || slices.Contains(m.OriginalModules, rel)
		if !projected || !canHoldModule(rel) || i > 0 && m.OriginalPaths[i-1] >= rel {
			return m, fmt.Errorf("it lists %q, which is out of order or no projected file", rel)
		}
	}
	return m, cmp.Or(m.Expected.Check("expectedRootSha256"), m.Prepared.Check("preparedRootSha256"))
}
