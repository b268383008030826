package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/view/graph"
	"github.com/st2/st2/messages/bus"
)

type graphCmd struct {
	hostFlag
	JSON bool `help:"Print the graph as JSON."`
}

func (graphCmd) Help() string { return "Example: st2 catalog graph --json" }

func (c *graphCmd) Run(g *globals) error {
	root, err := g.catalog("")
	if err != nil {
		return err
	}
	report, fleet := c.build(root)
	if c.JSON {
		err = printJSON(report)
	} else {
		err = printGraph(report, fleet)
	}
	if err == nil && !report.Complete {
		return fmt.Errorf("the catalog graph is incomplete: %s", counted(len(report.Issues.Errors()), "error"))
	}
	return err
}

func (c *graphCmd) build(root string) (graph.Graph, *spec.Fleet) {
	files := fsys.OS{}
	_, unlock, err := catalog.LockShared(context.Background(), files, root)
	var s *catalog.Snapshot
	if err == nil {
		defer unlock()
		s, err = catalog.Load(files, root, c.host())
	}
	if err != nil {
		settings, _ := catalog.LoadSettings(files, root) // The first failure is the one to report.
		return graph.Unreadable(catalog.ProcessContext(root, settings), err), spec.NewFleet(nil)
	}
	return graph.Build(files, s, catalog.ProcessContext(root, s.Settings), bus.Real()), s.Fleet
}

// printGraph indents each agent under its supervisor. One whose chain is
// broken stands at the margin.
func printGraph(g graph.Graph, fleet *spec.Fleet) error {
	lineage := map[*spec.Agent][]*spec.Agent{}
	for _, a := range fleet.Agents() {
		lineage[a] = []*spec.Agent{a}
		if chain := fleet.Chain(a); chain.Fault == "" {
			slices.Reverse(chain.Ancestors)
			lineage[a] = append(chain.Ancestors, a)
		}
	}
	slices.SortFunc(g.Agents, func(x, y graph.Agent) int {
		return slices.CompareFunc(lineage[x.Spec], lineage[y.Spec], spec.CompareAgents)
	})
	out := bufio.NewWriter(os.Stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "AGENT\tDESIRED\tDRIVER\tPRESENCE\tINBOX\tID")
	for _, a := range g.Agents {
		fmt.Fprintf(table, "%s%s.%s\t%s\t%s\t%s\t%d\t%s\n", strings.Repeat("  ", len(lineage[a.Spec])-1), a.Host, a.Address,
			a.DesiredState, cmp.Or(a.Spec.Driver, "-"), a.Runtime.Presence, a.Runtime.Inbox, a.ID)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	printIssues(out, g.Issues)
	return out.Flush()
}
