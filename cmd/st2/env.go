package main

import (
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type envCmd struct {
	Path string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	jsonFlag
}

func (envCmd) Help() string { return `Example: eval "$(st2 env)" && pty list` }

func (c *envCmd) Run(g *globals) error {
	root, err := g.catalog(c.Path)
	if err != nil {
		return err
	}
	variables, err := ops.Env(root)
	return show(c.jsonFlag, variables, err, view.Variables)
}
