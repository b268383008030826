package main

import (
	"fmt"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/sys/fsys"
)

type pretrustCmd struct {
	Dirs    []string      `arg:"" name:"dir" sep:"none" help:"A workspace."`
	Harness []spec.Driver `enum:"claude,codex,pi" default:"claude,codex" help:"Whose settings to change: any of claude, codex and pi."`
	hostFlag
}

func (*pretrustCmd) Help() string {
	return "Claude Code and Codex wait at a dialog in a folder that they do not trust, and so does pi if the folder has files for it. " +
		"This records the trust in your global settings for them, and changes nothing else there. " +
		"If an agent that works there has its own, as with CODEX_HOME in its env, it records it in those.\n\n" +
		"Example: st2 pretrust --harness claude ~/src/app"
}

func (c *pretrustCmd) Run(g *globals) error {
	var agents []*spec.Agent
	var launches spec.Context
	root, _ := g.catalog("") // A folder can be trusted before there is a catalog.
	if snapshot, err := catalog.Load(fsys.OS{}, root, c.host()); root != "" && err == nil {
		agents, launches = snapshot.Fleet.OnHost(c.host()), catalog.ProcessContext(root, snapshot.Settings)
	}
	for _, dir := range c.Dirs {
		for _, driver := range c.Harness {
			grants, err := setup.PretrustFor(driver, dir, agents, launches)
			for _, grant := range grants {
				verb := "already trusts"
				if grant.Changed {
					verb = "now trusts"
				}
				fmt.Printf("%s %s %s (%s)\n", driver, verb, grant.Dir, grant.File)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
