package main

import (
	"context"
	"fmt"
	"os"

	"github.com/st2/st2/catalog/starter"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/shellword"
)

type initCmd struct {
	hostFlag
	Path string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
}

func (initCmd) Help() string { return "Example: st2 init ~/fleet && st2 up ~/fleet" }

func (c *initCmd) Run(g *globals) error {
	root, err := g.catalog(c.Path)
	if err != nil {
		return err
	}
	written, err := starter.Write(context.Background(), fsys.OS{}, root, c.host(), os.LookupEnv)
	for _, path := range written {
		fmt.Println("wrote", path)
	}
	if err != nil {
		return err
	}
	next := []string{"st2", "up"}
	if g.Catalog+c.Path != "" {
		next = append(next, root)
	}
	if c.Host != "" {
		next = append(next, "--host", string(c.Host))
	}
	fmt.Println("Start the agents with:", shellword.Join(next))
	return nil
}
