package main

import (
	"context"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/view"
)

type backupCmd struct {
	File string `arg:"" type:"path" help:"The tar.gz to write, outside the catalog."`
	hostFlag
	jsonFlag
}

func (backupCmd) Help() string {
	return "The fleet can run meanwhile. To restore, unpack the file in an empty folder with `tar -xpzf`.\n\n" +
		"Example: st2 catalog backup ~/st2.tar.gz"
}

func (c *backupCmd) Run(g *globals) error {
	root, err := g.catalog("")
	if err != nil {
		return err
	}
	result, err := ops.Backup(context.Background(), scope.NewScope(root, c.host()), c.File)
	return show(c.jsonFlag, result, err, view.BackedUp)
}
