package main

import (
	"fmt"
	"os"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/shellword"
)

type envCmd struct {
	Path string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
}

func (envCmd) Help() string { return `Example: eval "$(st2 env)" && pty list` }

func (c *envCmd) Run(g *globals) error {
	root, err := g.catalog(c.Path)
	if err != nil {
		return err
	}
	settings, err := catalog.LoadSettings(fsys.OS{}, root)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("export CATALOG=%s\nexport ST_ROOT=%[1]s\nexport PTY_ROOT=%s\n",
		shellword.Quote(root), shellword.Quote(settings.CatalogPTYRoot(root, os.LookupEnv)))
	return err
}
