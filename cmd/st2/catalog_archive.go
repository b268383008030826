package main

import (
	"context"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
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
	cat, err := g.author("", c.hostFlag)
	if err != nil {
		return err
	}
	r, err := cat.Archive(context.Background(), ops.ArchiveRequest{Identities: c.Identity, DryRun: c.DryRun})
	return showReceipt(c.receiptFlag, r, err, withNotes(view.Archived))
}

type unarchiveCmd struct {
	Identity spec.Identity `arg:"" help:"An archived agent of this host."`
	hostFlag
	receiptFlag
}

func (unarchiveCmd) Help() string { return "Example: st2 catalog unarchive worker" }

func (c *unarchiveCmd) Run(g *globals) error {
	cat, err := g.author("", c.hostFlag)
	if err != nil {
		return err
	}
	r, err := cat.Unarchive(context.Background(), c.Identity)
	return printReceipt(c.receiptFlag, r, err, "unarchived", r.BusIdentity, r.From, "->", r.To)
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
	cat, err := g.author("", c.hostFlag)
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
	return showReceipt(c.receiptFlag, r, err, view.Migration)
}
