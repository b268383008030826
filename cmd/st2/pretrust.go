package main

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/setup"
)

type pretrustCmd struct {
	Dirs    []string      `arg:"" name:"dir" sep:"none" help:"A workspace."`
	Harness []spec.Driver `enum:"claude,codex" default:"claude,codex" help:"Whose settings to change: claude, codex or both."`
}

func (*pretrustCmd) Help() string {
	return "Claude Code and Codex wait at a dialog in a folder that they do not trust. " +
		"This records the trust in your global settings for them, and changes nothing else there.\n\n" +
		"Example: st2 pretrust --harness claude ~/src/app"
}

func (c *pretrustCmd) Run() error {
	for _, dir := range c.Dirs {
		for _, driver := range c.Harness {
			grant, err := setup.Pretrust(driver, dir)
			if err != nil {
				return err
			}
			verb := "already trusts"
			if grant.Changed {
				verb = "now trusts"
			}
			fmt.Printf("%s %s %s (%s)\n", driver, verb, grant.Dir, grant.File)
		}
	}
	return nil
}
