package main

import "github.com/st2/st2/cmd/internal/companion"

type dingCmd struct {
	companion.Ding
	hostFlag
}

func (dingCmd) Help() string {
	return "`ding` in a declaration runs this for you. It never types over a half-typed line, and it ends when the session does.\n\n" +
		"Example: st2 ding my-session --identity box.reviewer"
}

func (c *dingCmd) Run(g *globals) error {
	if _, err := g.catalog(c.Root); err != nil {
		return err
	}
	return c.Serve(g.Catalog, c.host())
}
