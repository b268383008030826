package main

import (
	"context"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type lsCmd struct {
	Path string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	jsonFlag
}

func (lsCmd) Help() string { return "Example: st2 ls ~/fleet" }

func (c *lsCmd) Run(g *globals) error {
	root, err := g.catalog(c.Path)
	if err != nil {
		return err
	}
	host := spec.Host("<this-host>")
	if c.JSON {
		host = hostFlag{}.host()
	}
	d, err := ops.ListDeclarations(context.Background(), root, host)
	return show(c.jsonFlag, d, err, withNotes(view.Declarations))
}
