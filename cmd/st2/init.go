package main

import (
	"context"
	"fmt"
	"io"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/shellword"
)

type initCmd struct {
	hostFlag
	Path string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	jsonFlag
}

func (initCmd) Help() string { return "Example: st2 init ~/fleet && st2 up -d ~/fleet" }

func (c *initCmd) Run(g *globals) error {
	cat, err := g.author(c.Path, c.hostFlag)
	if err != nil {
		return err
	}
	made, err := cat.Init(context.Background())
	err = showPartial(c.jsonFlag, made, len(made.Written), err, func(out io.Writer, made ops.Initialized) {
		for _, path := range made.Written {
			fmt.Fprintln(out, "wrote", path)
		}
	})
	if err != nil || c.JSON {
		return err
	}
	next := []string{"st2", "up", "-d"}
	if g.Catalog+c.Path != "" {
		next = append(next, cat.Root)
	}
	if c.Host != "" {
		next = append(next, "--host", string(c.Host))
	}
	fmt.Println("Start the agents with:", shellword.Join(next))
	return nil
}
