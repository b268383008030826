package ops

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"runtime"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/catalog/starter"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/version"
	"github.com/st2/st2/messages"
)

// Catalog is a catalog that is open for changes. The operations that need
// nothing but the declarations, such as Snapshot, Diff and Unarchive, are author's own.
type Catalog struct{ author.Catalog }

// OpenCatalog touches no file.
func OpenCatalog(sc scope.Scope, actor spec.AgentID) Catalog {
	return Catalog{author.Catalog{
		FS: fsys.OS{}, Root: sc.Catalog, Host: sc.Host, Actor: actor, Launch: catalog.ProcessContext(sc.Catalog, spec.DefaultSettings()),
		Now: time.Now, Random: rand.Reader, Workers: runtime.GOMAXPROCS(0),
	}}
}

// ApplyRequest replaces the declarations with a prepared folder's, or with Resume finishes an interrupted apply.
type ApplyRequest struct {
	author.Application
	Resume bool
}

// Apply changes the whole catalog in one transaction.
func (c Catalog) Apply(ctx context.Context, r ApplyRequest) (author.ApplyReceipt, error) {
	err := cmp.Or(r.Input.Check("--input-sha256"), r.Expect.Check("--expect-sha256"))
	switch {
	case r.Resume && r.Application != (author.Application{}):
		err = Invalid("--resume takes everything from the interrupted apply: drop the other flags")
	case r.Resume:
		return c.applied(c.ResumeApply(ctx))
	case r.Prepared == "" || r.Input == "" || r.Expect == "":
		err = Invalid("expected --prepared, --input-sha256 and --expect-sha256, or --resume")
	case err == nil:
		return c.applied(c.Catalog.Apply(ctx, r.Application))
	}
	return author.ApplyReceipt{}, err
}

func (c Catalog) applied(r author.ApplyReceipt, err error) (author.ApplyReceipt, error) {
	if err == nil {
		c.record(r.Status, messages.Event{Summary: "a whole catalog was applied"})
	}
	return r, err
}

// ArchiveRequest names retired agents of the host. With none, every one that can go does.
type ArchiveRequest struct {
	Identities []spec.Identity
	DryRun     bool
}

// Archive moves retired agents out of the catalog, once nothing of theirs runs.
func (c Catalog) Archive(ctx context.Context, r ArchiveRequest) (author.ArchiveReceipt, error) {
	hasRecord := daemon.HasRecord(scope.NewScope(c.Root, c.Host))
	receipt, err := c.Catalog.Archive(ctx, author.Archival{Identities: r.Identities, DryRun: r.DryRun, HasRecord: hasRecord})
	for _, a := range receipt.Archived {
		if err == nil && !r.DryRun {
			c.record(author.Changed, messages.Event{Summary: a.BusIdentity + " was archived"})
		}
	}
	return receipt, err
}

// Validation is what is wrong with the declarations.
type Validation struct {
	Schema            string         `json:"schema"`
	PolicyProfile     string         `json:"policyProfile"`
	AgentSpecRevision string         `json:"agentSpecRevision"`
	Agents            int            `json:"agents"`
	Errors            int            `json:"errors"`
	Warnings          int            `json:"warnings"`
	Issues            catalog.Issues `json:"issues"`
}

// Validate checks every declaration: as if the file candidate were published, if one is named.
func (c Catalog) Validate(ctx context.Context, candidate string) (Validation, error) {
	_, unlock, err := catalog.LockShared(ctx, c.FS, c.Root)
	if err != nil {
		return Validation{}, err
	}
	defer unlock()
	s, err := catalog.Load(c.FS, c.Root, c.Host)
	if err != nil {
		return Validation{}, err
	}
	issues := catalog.Issues{}
	if candidate != "" {
		s, issues = c.Preview(s, candidate)
	} else {
		issues = append(issues, s.Validate(c.FS, catalog.ProcessContext(c.Root, s.Settings), catalog.Ordinary)...)
	}
	errors := len(issues.Errors())
	return Validation{
		Schema: catalog.ValidateSchema, PolicyProfile: catalog.PolicyProfile, AgentSpecRevision: version.Current().AgentSpecRevision(),
		Agents: s.Fleet.Len(), Errors: errors, Warnings: len(issues) - errors, Issues: issues,
	}, nil
}

// Initialized lists the files of a new catalog.
type Initialized struct {
	Catalog string   `json:"catalog"`
	Written []string `json:"written"`
	// Notes say what else was done, and what is left to do.
	Notes []string `json:"-"`
}

// Init writes a small working catalog for the host.
func (c Catalog) Init(ctx context.Context) (Initialized, error) {
	written, err := starter.Write(ctx, c.FS, c.Root, c.Host, os.LookupEnv, starter.Plain{})
	return Initialized{Catalog: c.Root, Written: written}, err
}

// Variables are those by which other programs find a catalog.
type Variables struct {
	Catalog string `json:"CATALOG"`
	BusRoot string `json:"ST_ROOT"`
	PTYRoot string `json:"PTY_ROOT"`
}

// Env returns a catalog's variables.
func Env(root string) (Variables, error) {
	settings, err := catalog.LoadSettings(fsys.OS{}, root)
	if err != nil {
		return Variables{}, err
	}
	return Variables{root, root, settings.CatalogPTYRoot(root, os.LookupEnv)}, nil
}
