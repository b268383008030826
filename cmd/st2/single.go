package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

func listSpec(file *single.File) {
	var out strings.Builder
	use, block := "[agents → st2 up]", ""
	if len(file.Agents) == 0 {
		use = "[eval-only → st2 eval]"
	}
	if file.Eval != nil {
		block = ", + eval block"
	}
	fmt.Fprintf(&out, "spec %s  %s  (host %s; %s%s)\n", file.Path, use, cmp.Or(file.Host, "<none>"), human.Count(len(file.Agents), "agent"), block)
	for _, a := range file.Agents {
		fmt.Fprintf(&out, "  %s  ws=%s\n      command: %s\n", a.ID, cmp.Or(a.Workspace, "."), bus.OneLine(a.Command))
		if a.Ding != nil {
			fmt.Fprintf(&out, "      + exec %s: st2 ding\n", a.Ding.ID)
		}
		for _, e := range a.Execs {
			fmt.Fprintf(&out, "      + exec %s: %s\n", e.ID, bus.OneLine(e.Command))
		}
	}
	fmt.Print(out.String())
}
