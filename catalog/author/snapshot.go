package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
)

// SnapshotReceipt reports a copy of the projection.
type SnapshotReceipt struct {
	Schema  string `json:"schema"`
	Status  Status `json:"status"`
	Catalog string `json:"catalog"`
	Output  string `json:"output"`
	Root    Digest `json:"rootSha256"`
	Entries int    `json:"entries"`
}

// Snapshot copies the projection to a new folder. With raw it parses nothing.
func (c Catalog) Snapshot(ctx context.Context, output string, raw bool) (SnapshotReceipt, error) {
	r := SnapshotReceipt{Schema: "st2.catalog-snapshot.v1", Status: Created, Catalog: c.Root}
	if raw {
		r.Schema = "st2.catalog-raw-preimage-snapshot.v1"
	}
	parent, err := c.FS.Resolve(path.Dir(output))
	if err != nil {
		return r, fmt.Errorf("cannot find the folder that is to hold the snapshot: %w", err)
	}
	r.Output = path.Join(parent, path.Base(output))
	if err := c.checkOutside(r.Output, "snapshot"); err != nil {
		return r, err
	}
	unlock, err := c.share(ctx, false)
	if err != nil {
		return r, err
	}
	live, err := c.captureLive(raw)
	unlock()
	if err != nil {
		return r, err
	}
	r.Root, r.Entries = live.root(), len(live.files)
	// Declarations can hold secrets, and the copy may lie in a shared folder.
	err = c.createWhole(r.Output, ".st2-catalog-snapshot-", live.projection, func(in Catalog, stage string) ([]string, error) {
		return nil, in.FS.Chmod(in.abs(stage), 0o700)
	})
	if errors.Is(err, fs.ErrExist) {
		if scan, err := c.outside(r.Output, "snapshot"); err == nil {
			scan.prepared, scan.raw = true, raw
			live.outsiders = nil // The copy has none.
			if there, err := scan.capture(); err == nil && there.root() == live.root() {
				r.Status = Unchanged
				return r, nil
			}
		}
		return r, fmt.Errorf("snapshot output already exists with other content: remove %s or name another folder", r.Output)
	}
	if err != nil {
		return r, fmt.Errorf("cannot write the snapshot: %w", err)
	}
	return r, nil
}

// createWhole makes a folder appear by one rename of a sibling, or fails with
// fs.ErrExist. furnish completes the sibling and names what it added.
func (c Catalog) createWhole(dir, prefix string, p *projection, furnish func(parent Catalog, stage string) ([]string, error)) error {
	c.Root = path.Dir(dir)
	if err := c.refuseIfPresent(path.Base(dir), fs.ErrExist); err != nil {
		return err
	}
	stage := c.FS.TempName(prefix)
	made, err := c.writeTree(stage, p.files, p.workspaces)
	if err == nil {
		var more []string
		more, err = furnish(c, stage)
		made = append(made, more...)
	}
	if err == nil {
		err = c.flush(made...)
	}
	if err == nil {
		err = c.rename(move{From: stage, To: path.Base(dir)})
	}
	if err != nil {
		_ = fsys.RemoveAll(c.FS, c.abs(stage)) // Nothing reads one that stays.
		return err
	}
	return c.flush(".")
}

// DigestReceipt reports a prepared folder's digest.
type DigestReceipt struct {
	Schema   string `json:"schema"`
	Catalog  string `json:"catalog"`
	Prepared string `json:"prepared"`
	Root     Digest `json:"rootSha256"`
}

// DigestPrepared returns the input digest of a prepared folder. The catalog
// need not exist.
func (c Catalog) DigestPrepared(dir string) (DigestReceipt, error) {
	prepared, dir, err := c.capturePrepared(dir)
	if err != nil {
		return DigestReceipt{}, err
	}
	return DigestReceipt{"st2.catalog-digest.v1", c.Root, dir, prepared.root()}, nil
}

// BootstrapReceipt reports a new catalog.
type BootstrapReceipt struct {
	Schema   string `json:"schema"`
	Status   Status `json:"status"`
	Catalog  string `json:"catalog"`
	Prepared string `json:"prepared"`
	Root     Digest `json:"rootSha256"`
	Entries  int    `json:"entries"`
}

// Bootstrap creates the catalog from a prepared folder, whole or not at all.
func (c Catalog) Bootstrap(ctx context.Context, dir string, input Digest) (BootstrapReceipt, error) {
	prepared, dir, err := c.capturePrepared(dir)
	if err != nil {
		return BootstrapReceipt{}, err
	}
	r := BootstrapReceipt{"st2.catalog-bootstrap.v1", Created, c.Root, dir, prepared.root(), len(prepared.files)}
	if r.Root != input {
		return r, fmt.Errorf("prepared catalog input sha256 mismatch: %s has the digest %s, not %s", dir, r.Root, input)
	}
	if err := cmp.Or(c.admit(c.replacing(nil, prepared, "prepared")), c.checkPTYRoot(prepared, "bootstrap")); err != nil {
		return r, err
	}
	err = c.createWhole(c.Root, ".st2-catalog-bootstrap-", prepared.projection, furnishControl)
	if errors.Is(err, fs.ErrExist) {
		r.Status = Unchanged
		err = c.checkBootstrapped(ctx, r.Root)
	}
	if err != nil {
		return r, fmt.Errorf("cannot bootstrap %s: %w", c.Root, err)
	}
	return r, nil
}

func furnishControl(parent Catalog, stage string) ([]string, error) {
	made := []string{stage + "/" + controlDir, stage + "/" + catalog.LockFile, stage + "/" + generationFile}
	return made, cmp.Or(
		parent.FS.Mkdir(parent.abs(made[0]), 0o700),
		parent.FS.Create(parent.abs(made[1]), nil, 0o600),
		parent.FS.Create(parent.abs(made[2]), []byte("1\n"), 0o644),
	)
}

// checkBootstrapped accepts only the result of an earlier, equal bootstrap.
func (c Catalog) checkBootstrapped(ctx context.Context, want Digest) error {
	taken := errors.New("it already exists with other content; change it with `st2 catalog apply`")
	for _, rel := range []string{catalog.LockFile, generationFile} {
		if found, err := c.exists(rel); !found {
			return cmp.Or(err, taken)
		}
	}
	unlock, err := c.share(ctx, true)
	if err != nil {
		return err
	}
	defer unlock()
	if live, err := c.captureLive(false); err != nil || live.root() != want {
		return errors.Join(taken, err)
	}
	return c.flush("..") // The earlier run may have died before this.
}
