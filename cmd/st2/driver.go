package main

import "github.com/st2/st2/cmd/internal/companion"

type driverCmd struct {
	companion.Driver
	hostFlag
}

func (*driverCmd) Help() string {
	return "A harness block in a declaration runs this for you. The verb expand runs nothing: it prints what the blocks in a file stand for.\n\n" +
		"Example: st2 driver claude-session --agent-id lab.dev -- claude 'Fix the build.'"
}

func (c *driverCmd) Run(g *globals) error {
	root, err := g.catalog("")
	if err != nil {
		return err
	}
	switch mistake := c.Check(); {
	case c.Verb == "expand" && len(c.Argv) == 1:
		return expand(root, c.Argv[0], c.host())
	case c.Verb == "expand":
		return usageError("expand takes one file")
	case mistake != nil:
		return usageError(mistake.Error())
	}
	status, err := c.Serve(root, c.host())
	if err != nil {
		return err
	}
	return exitCode(status)
}
