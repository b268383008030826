package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/eval"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// target returns the run for the selected catalog, or for the single-file spec
// that stands in its place, which it returns too. starting readies a spec's mailboxes.
func (f scopeFlags) target(g *globals, starting bool) (daemon.Options, *single.File, error) {
	sc, err := f.scope(g)
	if err != nil {
		return daemon.Options{}, nil, err
	}
	file, err := single.Detect(fsys.OS{}, sc.Catalog)
	if file == nil || err != nil {
		return daemon.Options{Scope: sc}, nil, err
	}
	o, err := eval.SpecOptions(file, scope.Host(cmp.Or(f.Host, file.Host)), starting)
	return o, file, err
}

func listSpec(file *single.File) {
	var out strings.Builder
	use, block := "[agents → st2 up]", ""
	if len(file.Agents) == 0 {
		use = "[eval-only → st2 eval]"
	}
	if file.Eval != nil {
		block = ", + eval block"
	}
	fmt.Fprintf(&out, "spec %s  %s  (host %s; %s%s)\n", file.Path, use, cmp.Or(file.Host, "<none>"), counted(len(file.Agents), "agent"), block)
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
