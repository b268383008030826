// Package author changes the catalog while it is in use: single fields, single
// agents, the whole catalog, the archive and agent IDs.
//
// Every writer takes the exclusive lock, checks the catalog that it would
// leave, stages new bytes in .st2, raises a fence, renames, advances the
// generation and lowers the fence. Wherever it dies, readers see the old
// catalog, the new one or the fence.
package author

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// Catalog is a catalog to change, with all that its writers need from outside.
type Catalog struct {
	FS fsys.FS
	// Root is absolute, with symlinks resolved.
	Root string
	// Host is the selected host, which declarations without one belong to.
	Host spec.Host
	// Actor is the agent that writes. The operator is none.
	Actor spec.AgentID
	// Launch expands the paths that declarations name.
	Launch spec.Context
	Now    func() time.Time
	Random io.Reader
	// Workers is how many files may be handled at once. Below two, the steps
	// come in a fixed order.
	Workers int
}

func (c Catalog) abs(rel string) string { return path.Join(c.Root, rel) }

// rel returns a path relative to the catalog, and whether it lies inside.
func (c Catalog) rel(abs string) (string, bool) { return below(c.Root, abs) }

func below(dir, abs string) (string, bool) {
	if abs == dir {
		return ".", true
	}
	return strings.CutPrefix(abs, strings.TrimSuffix(dir, "/")+"/")
}

func bundleDir(host spec.Host, identity spec.Identity) string {
	return agentsDir + "/" + string(host) + "/" + string(identity)
}

func declarationPath(host spec.Host, identity spec.Identity) string {
	return bundleDir(host, identity) + "/" + declarationFile
}

// checkComponent refuses a host or identity that cannot name one folder.
func checkComponent[S ~string](what string, name S) error {
	if name == "" || name == "." || name == ".." || name == ".git" || name == ".st2" || strings.ContainsAny(string(name), "/\x00") {
		return fmt.Errorf("cannot use %q as %s: it must be a single folder name", name, what)
	}
	return nil
}

// each calls do for 0 to n-1, and stops at an error.
func (c Catalog) each(n int, do func(i int) error) error {
	var next atomic.Int64
	work := func() error {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := do(i); err != nil {
				next.Store(int64(n))
				return err
			}
		}
		return nil
	}
	if min(c.Workers, n) < 2 {
		return work()
	}
	var group errgroup.Group
	for range min(c.Workers, n) {
		group.Go(work)
	}
	return group.Wait()
}

// diskQueue is how many calls that mostly wait for the disk are made at once.
const diskQueue = 64

// eachWaiting is each for work that sleeps in the kernel: flushing, and freeing
// blocks on a disk that discards them.
func (c Catalog) eachWaiting(n int, do func(i int) error) error {
	if c.Workers > 1 {
		c.Workers = diskQueue
	}
	return c.each(n, do)
}

// together runs jobs, side by side if it may, and returns the error of the
// first in the list that fails.
func (c Catalog) together(jobs ...func() error) error {
	errs := make([]error, len(jobs))
	_ = c.eachWaiting(len(jobs), func(i int) error {
		errs[i] = jobs[i]()
		return errs[i]
	})
	return cmp.Or(errs...)
}

// newID returns a UUIDv7. The library's own would read the wall clock.
func (c Catalog) newID() (spec.AgentID, error) {
	id, err := uuid.NewRandomFromReader(c.Random)
	if err != nil {
		return "", fmt.Errorf("cannot make an agent ID: %w", err)
	}
	binary.BigEndian.PutUint64(id[:8], uint64(c.Now().UnixMilli())<<16|0x7000|uint64(binary.BigEndian.Uint16(id[6:])&0x0fff))
	return spec.AgentID(id.String()), nil
}

// jsonLine encodes one of this package's records, which cannot fail.
func jsonLine[T any](record T) []byte {
	var line bytes.Buffer
	out := json.NewEncoder(&line)
	out.SetEscapeHTML(false)
	if err := out.Encode(record); err != nil {
		panic(err)
	}
	return line.Bytes()
}

func readJSON[T any](c Catalog, rel string) (record T, err error) {
	data, err := c.FS.ReadFile(c.abs(rel), maxFileBytes)
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		err = fmt.Errorf("cannot read %s: %w", rel, err)
	}
	return record, err
}

// optional is nil for an empty value, which receipts show as null.
func optional[S ~string](value S) *S {
	if value == "" {
		return nil
	}
	return &value
}

// Status says what a command did.
type Status string

// Unchanged means that nothing was written and the generation stands.
const (
	Unchanged Status = "unchanged"
	Changed   Status = "changed"
	Published Status = "published"
	Created   Status = "created"
	Applied   Status = "applied"
	Migrated  Status = "migrated"
)
