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
)

// Application asks for the live projection to be replaced by a prepared one.
type Application struct {
	Prepared string
	// Input is the prepared folder's digest, and Expect the live catalog's.
	Input, Expect Digest
	// Raw takes Expect as a raw digest, so the live catalog need not parse.
	Raw bool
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
	desired, dir, err := c.capturePrepared(req.Prepared)
	if err != nil {
		return ApplyReceipt{}, err
	}
	if got := desired.root(); got != req.Input {
		return ApplyReceipt{}, fmt.Errorf("catalog apply input precondition failed: %s has the digest %s, not %s", dir, got, req.Input)
	}
	unlock, err := c.lock(ctx, "")
	if err != nil {
		return ApplyReceipt{}, err
	}
	defer unlock()
	var live *capture
	err = c.together(
		func() error { return cmp.Or(c.admitCapture(desired, "prepared"), c.checkPTYRoot(desired, "apply")) },
		func() (err error) {
			if live, err = c.captureLive(req.Raw); err != nil {
				return fmt.Errorf("%w\nTo replace a live catalog that does not load, use --raw-preimage", err)
			}
			return nil
		})
	if err != nil {
		return ApplyReceipt{}, err
	}
	marker := applyRecord{
		applyMarkerSchema, stageName + string(req.Input), live.root(), req.Input,
		append([]string{}, live.modules...), append([]string{}, live.files.paths()...),
	}
	if req.Raw {
		marker.Schema = rawApplyMarkerSchema
	}
	r, work := c.applyReceipt(marker, desired), c.planInstall(desired.projection, live.projection, marker.OriginalPaths)
	r.Prepared = &dir
	switch {
	case marker.Expected == req.Input || req.Raw && len(work.writes)+len(work.deletes) == 0:
		r.Status = Unchanged
		return r, work.dropLeftovers()
	case !req.Raw && c.ptyRoot(live) != c.ptyRoot(desired):
		return r, fmt.Errorf("catalog apply refuses an effective pty-root change, from %s to %s: running terminals would be lost",
			c.ptyRoot(live), c.ptyRoot(desired))
	case marker.Expected != req.Expect:
		return r, fmt.Errorf("catalog apply precondition failed: the live catalog has the digest %s, not %s; take a new snapshot",
			marker.Expected, req.Expect)
	}
	err = c.together(func() error { return c.checkNeighbours(desired, live) }, work.checkRoom, func() error {
		if err := work.stage(func() ([]string, error) { return work.writeResumeFiles(marker.Stage) }); err != nil {
			return fmt.Errorf("cannot stage the prepared catalog: %w", err)
		}
		return nil
	})
	if err == nil {
		err = work.checkUntouched()
	}
	if err != nil {
		_ = c.sweep() // Or the next writer does.
		return r, err
	}
	return c.finishApply(r, work, c.record(applyMarker, jsonLine(marker)))
}

func (c Catalog) finishApply(r ApplyReceipt, work *install, err error) (ApplyReceipt, error) {
	if err == nil {
		err = work.run()
	}
	if err == nil {
		err = c.advance()
	}
	if err == nil {
		err = c.lower(applyMarker)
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
	marker, err := c.readApplyMarker()
	if errors.Is(err, fs.ErrNotExist) {
		return ApplyReceipt{}, errors.New("catalog apply --resume requires an incomplete apply marker, and there is none")
	}
	if err != nil {
		return ApplyReceipt{}, fmt.Errorf("cannot resume from %s: %w", c.abs(applyMarker), err)
	}
	desired, err := c.readStage(controlDir + "/" + marker.Stage)
	if err == nil && desired.root() != marker.Prepared {
		err = fmt.Errorf("%s has the digest %s", marker.Stage, desired.root())
	}
	if err != nil {
		return ApplyReceipt{}, fmt.Errorf("cannot resume, because the stage is damaged: %w", err)
	}
	r, work := c.applyReceipt(marker, desired), c.planInstall(desired.projection, &projection{}, marker.OriginalPaths)
	r.Recovered = true
	if err = work.emptySlots(marker.OriginalPaths); err == nil {
		err = work.stage(func() ([]string, error) { return nil, nil })
	}
	if err == nil {
		err = c.FS.SyncVolume(c.Root) // What the dead writer did may not be on the disk yet.
	}
	return c.finishApply(r, work, err)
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
