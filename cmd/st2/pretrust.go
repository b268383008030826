package main

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type pretrustCmd struct {
	Dirs    []string      `arg:"" name:"dir" sep:"none" help:"A workspace."`
	Harness []spec.Driver `enum:"claude,codex,pi" default:"claude,codex" help:"Whose settings to change: any of claude, codex and pi."`
	jsonFlag
	hostFlag
}

func (*pretrustCmd) Help() string {
	return "Claude Code and Codex wait at a dialog in a folder that they do not trust, and so does pi if the folder has files for it. " +
		"This records the trust in your global settings for them, and changes nothing else there. " +
		"If an agent that works there has its own, as with CODEX_HOME in its env, it records it in those.\n\n" +
		"Example: st2 pretrust --harness claude ~/src/app"
}

func (c *pretrustCmd) Run(g *globals) error {
	scope, _ := g.scope("", c.hostFlag) // A folder can be trusted before there is a catalog.
	trusts, err := ops.Pretrust(scope, c.Dirs, c.Harness)
	return showPartial(c.jsonFlag, trusts, len(trusts), err, view.Trusts)
}
