package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/sys/scope"
)

type archiveCmd struct {
	Identity   []spec.Identity `required:"" xor:"which" sep:"none" help:"An agent of this host. Repeat it for more." placeholder:"IDENTITY"`
	AllRetired bool            `required:"" xor:"which" help:"Every retired agent of this host that can go."`
	DryRun     bool            `help:"Only say what would move."`
	hostFlag
	receiptFlag
}

func (archiveCmd) Help() string {
	return "An agent's whole folder, mail included, moves to .st2/archive. Its ID stays taken.\n\n" +
		"Example: st2 catalog archive --all-retired --dry-run"
}

func (c *archiveCmd) Run(g *globals) error {
	cat, err := g.author(c.hostFlag)
	if err != nil {
		return err
	}
	r, err := cat.Archive(context.Background(), author.Archival{
		Identities: c.Identity, DryRun: c.DryRun, HasRecord: daemon.HasRecord(scope.NewScope(cat.Root, cat.Host)),
	})
	if err != nil {
		return err
	}
	if c.JSON {
		return printReceipt(c.receiptFlag, r)
	}
	verb := "archived"
	if c.DryRun {
		verb = "would-archive"
	}
	return printBuffered(func(out io.Writer) {
		for _, a := range r.Archived {
			fmt.Fprintln(out, verb, a.BusIdentity, a.From, "->", a.To)
		}
		if len(r.Archived)+len(r.Refused) == 0 {
			fmt.Fprintln(os.Stderr, "no agent of this host is retired")
		}
		for _, s := range r.Refused {
			fmt.Fprintf(out, "skipped %s [%s] %s\n", s.BusIdentity, s.Code, s.Message)
		}
	})
}

type unarchiveCmd struct {
	Identity spec.Identity `arg:"" help:"An archived agent of this host."`
	hostFlag
	receiptFlag
}

func (unarchiveCmd) Help() string { return "Example: st2 catalog unarchive worker" }

func (c *unarchiveCmd) Run(g *globals) error {
	cat, err := g.author(c.hostFlag)
	if err != nil {
		return err
	}
	r, err := cat.Unarchive(context.Background(), c.Identity)
	if err != nil {
		return err
	}
	return printReceipt(c.receiptFlag, r, "unarchived", r.BusIdentity, r.From, "->", r.To)
}

type migrateIDsCmd struct {
	DryRun bool `xor:"mode" help:"Only say what would change."`
	Resume bool `xor:"mode" help:"Finish an interrupted migration."`
	hostFlag
	receiptFlag
}

func (migrateIDsCmd) Help() string {
	return "A live agent keeps the name that it goes by as its ID, so no task restarts.\n\nExample: st2 catalog migrate-ids --dry-run"
}

func (c *migrateIDsCmd) Run(g *globals) error {
	cat, err := g.author(c.hostFlag)
	if err != nil {
		return err
	}
	mode := author.Migrate
	if c.DryRun {
		mode = author.DryRun
	} else if c.Resume {
		mode = author.Resume
	}
	r, err := cat.MigrateIDs(context.Background(), mode)
	if err != nil {
		return err
	}
	if c.JSON {
		return printReceipt(c.receiptFlag, r)
	}
	return printBuffered(func(out io.Writer) {
		for _, a := range r.Assigned {
			fmt.Fprintf(out, "id %s %s\n", a.ID, a.Declaration)
		}
		for _, w := range r.Rewrites {
			fmt.Fprintf(out, "supervisor %s -> %s %s\n", w.From, w.To, w.Declaration)
		}
		for _, path := range r.NixOwned {
			fmt.Fprintf(out, "nix-owned %s: make the same change in its Nix source\n", path)
		}
		status := string(r.Status)
		if c.DryRun && r.Status == author.Migrated {
			status = "would-migrate"
		}
		fmt.Fprintf(out, "%s: %s, %s\n", status, counted(len(r.Assigned), "ID"), counted(len(r.Rewrites), "supervisor reference"))
	})
}
