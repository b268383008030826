package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/st2/st2/catalog/author"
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
	cat, err := g.author(hostFlag{})
	if err != nil {
		return err
	}
	r, err := cat.Snapshot(context.Background(), c.Output, c.Raw)
	if err != nil {
		return err
	}
	return printReceipt(c.receiptFlag, r, r.Status, r.Root, r.Output)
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
	cat, err := g.author(hostFlag{})
	if err != nil {
		return err
	}
	r, err := cat.DigestPrepared(c.Prepared)
	if err != nil {
		return err
	}
	return printReceipt(c.receiptFlag, r, r.Root)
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
	cat, err := g.author(hostFlag{})
	if err := cmp.Or(err, c.Expect.Check("--expect-sha256")); err != nil {
		return err
	}
	d, err := cat.Diff(context.Background(), c.Prepared, c.Expect)
	if err != nil {
		return err
	}
	if c.JSON {
		return printReceipt(c.receiptFlag, d)
	}
	return printBuffered(func(out io.Writer) {
		for _, p := range d.Paths {
			fmt.Fprintf(out, "%-8s  %-14s  %s\n", p.Kind, cmp.Or(p.After, p.Before).Class, p.Path)
		}
		for _, a := range d.Agents {
			fmt.Fprintf(out, "%-8s  %-14s  %s.%s\n", a.Kind, "agent", a.Host, a.Identity)
			for _, f := range a.Fields {
				if a.Kind == author.Modified {
					fmt.Fprintf(out, "  %-7s -> %-7s  %s\n", f.Before.State, f.After.State, f.Address)
				}
			}
		}
		fmt.Fprintf(out, "before %s\nafter  %s\n", d.Before, d.After)
	})
}

type applyCmd struct {
	Prepared string        `type:"path" help:"The folder with the desired declarations." placeholder:"DIR"`
	Input    author.Digest `name:"input-sha256" help:"The prepared folder's digest." placeholder:"HEX"`
	Expect   author.Digest `name:"expect-sha256" help:"The live catalog's digest, from the snapshot." placeholder:"HEX"`
	Raw      bool          `name:"raw-preimage" help:"The expected digest is that of a raw snapshot."`
	Resume   bool          `help:"Finish an interrupted apply."`
	receiptFlag
}

func (applyCmd) Help() string {
	return "Example: st2 catalog apply --prepared /tmp/next --input-sha256 $after --expect-sha256 $before"
}

func (c *applyCmd) Run(g *globals) error {
	cat, err := g.author(hostFlag{})
	var r author.ApplyReceipt
	switch req := (author.Application{Prepared: c.Prepared, Input: c.Input, Expect: c.Expect, Raw: c.Raw}); {
	case err != nil:
	case c.Resume && req != (author.Application{}):
		err = usageError("--resume takes everything from the interrupted apply: drop the other flags")
	case c.Resume:
		r, err = cat.ResumeApply(context.Background())
	case c.Prepared == "" || c.Input == "" || c.Expect == "":
		err = usageError("expected --prepared, --input-sha256 and --expect-sha256, or --resume")
	default:
		if err = cmp.Or(c.Input.Check("--input-sha256"), c.Expect.Check("--expect-sha256")); err == nil {
			r, err = cat.Apply(context.Background(), req)
		}
	}
	if err != nil {
		return err
	}
	for _, d := range r.Displaced {
		fmt.Fprintf(os.Stderr, "warning: an apply displaced another version of %s, which is kept as %s: take what you need from it, then delete it\n", d.Path, d.Kept)
	}
	return printReceipt(c.receiptFlag, r, r.Status, r.After)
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
	cat, err := g.author(hostFlag{})
	if err := cmp.Or(err, c.Input.Check("--input-sha256")); err != nil {
		return err
	}
	r, err := cat.Bootstrap(context.Background(), c.Prepared, c.Input)
	if err != nil {
		return err
	}
	return printReceipt(c.receiptFlag, r, r.Status, r.Root)
}
