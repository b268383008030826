package main

import (
	"cmp"
	"context"
	"os"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

// catalogWriters are the subcommands of catalog that copy or change it.
type catalogWriters struct {
	Snapshot   snapshotCmd      `cmd:"" help:"Copy the declarations to a folder, to edit them there."`
	Digest     catalogDigestCmd `cmd:"" help:"Print the digest of a prepared folder."`
	Diff       diffCmd          `cmd:"" help:"Show what applying a prepared folder would change."`
	Apply      applyCmd         `cmd:"" help:"Replace the declarations with a prepared folder's."`
	Bootstrap  bootstrapCmd     `cmd:"" help:"Create the catalog from a prepared folder."`
	Archive    archiveCmd       `cmd:"" help:"Move retired agents out of the catalog."`
	Unarchive  unarchiveCmd     `cmd:"" help:"Bring an archived agent back, still retired."`
	MigrateIDs migrateIDsCmd    `cmd:"" name:"migrate-ids" help:"Give every agent an explicit ID."`
}

type snapshotCmd struct {
	Output string `required:"" type:"path" help:"The folder to create." placeholder:"DIR"`
	Raw    bool   `name:"raw-preimage" help:"Parse nothing, so that a broken catalog can be repaired."`
	receiptFlag
}

func (snapshotCmd) Help() string { return "Example: st2 catalog snapshot --output /tmp/next" }

func (c *snapshotCmd) Run(g *globals) error {
	cat, err := g.author("", hostFlag{})
	if err != nil {
		return err
	}
	r, err := cat.Snapshot(context.Background(), c.Output, c.Raw)
	return printReceipt(c.receiptFlag, r, err, r.Status, r.Root, r.Output)
}

type preparedFlag struct {
	Prepared string `required:"" type:"path" help:"The folder with the desired declarations." placeholder:"DIR"`
}

type catalogDigestCmd struct {
	preparedFlag
	receiptFlag
}

func (catalogDigestCmd) Help() string { return "Example: st2 catalog digest --prepared /tmp/next" }

func (c *catalogDigestCmd) Run(g *globals) error {
	cat, err := g.author("", hostFlag{})
	if err != nil {
		return err
	}
	r, err := cat.DigestPrepared(c.Prepared)
	return printReceipt(c.receiptFlag, r, err, r.Root)
}

type diffCmd struct {
	preparedFlag
	Expect author.Digest `name:"expect-sha256" required:"" help:"The live catalog's digest, from the snapshot." placeholder:"HEX"`
	receiptFlag
}

func (diffCmd) Help() string {
	return "It names the files and fields that differ, and never shows a value.\n\n" +
		"Example: st2 catalog diff --prepared /tmp/next --expect-sha256 $before"
}

func (c *diffCmd) Run(g *globals) error {
	cat, err := g.author("", hostFlag{})
	if err := cmp.Or(err, c.Expect.Check("--expect-sha256")); err != nil {
		return err
	}
	d, err := cat.Diff(context.Background(), c.Prepared, c.Expect)
	return showReceipt(c.receiptFlag, d, err, view.Diff)
}

type applyCmd struct {
	Prepared string        `type:"path" help:"The folder with the desired declarations." placeholder:"DIR"`
	Input    author.Digest `name:"input-sha256" help:"The prepared folder's digest." placeholder:"HEX"`
	Expect   author.Digest `name:"expect-sha256" help:"The live catalog's digest, from the snapshot." placeholder:"HEX"`
	Raw      bool          `name:"raw-preimage" help:"The expected digest is that of a raw snapshot."`
	Resume   bool          `help:"Finish an interrupted apply."`
	managedByFlag
	receiptFlag
}

func (applyCmd) Help() string {
	return "Example: st2 catalog apply --prepared /tmp/next --input-sha256 $after --expect-sha256 $before"
}

func (c *applyCmd) Run(g *globals) error {
	cat, err := g.author("", hostFlag{})
	if err != nil {
		return err
	}
	application := author.Application{Prepared: c.Prepared, Input: c.Input, Expect: c.Expect, Raw: c.Raw, Assertion: c.ManagedBy}
	r, err := cat.Apply(context.Background(), ops.ApplyRequest{Application: application, Resume: c.Resume})
	view.Displaced(os.Stderr, r)
	return printReceipt(c.receiptFlag, r, err, r.Status, r.After)
}

type bootstrapCmd struct {
	preparedFlag
	Input author.Digest `name:"input-sha256" required:"" help:"The prepared folder's digest." placeholder:"HEX"`
	receiptFlag
}

func (bootstrapCmd) Help() string {
	return `Example: st2 catalog bootstrap --prepared fleet --input-sha256 "$(st2 catalog digest --prepared fleet)"`
}

func (c *bootstrapCmd) Run(g *globals) error {
	cat, err := g.author("", hostFlag{})
	if err := cmp.Or(err, c.Input.Check("--input-sha256")); err != nil {
		return err
	}
	r, err := cat.Bootstrap(context.Background(), c.Prepared, c.Input)
	return printReceipt(c.receiptFlag, r, err, r.Status, r.Root)
}
