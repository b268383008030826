package main

import "fmt"

type envCmd struct {
	Path string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
}

func (c *envCmd) Run(g *globals) error {
	root, err := g.catalog(c.Path)
	if err != nil {
		return err
	}
	fmt.Printf("export CATALOG=%s\n", root)
	return nil
}
