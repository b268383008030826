package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/internal/view/graph"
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
	report := c.build(root)
	if c.JSON {
		err = printJSON(report)
	} else {
		err = printGraph(report)
	}
	if err == nil && !report.Complete {
		return fmt.Errorf("the catalog graph is incomplete: %s", human.Count(len(report.Issues.Errors()), "error"))
	}
	return err
}

func (c *graphCmd) build(root string) graph.Graph {
	files := fsys.OS{}
	_, unlock, err := catalog.LockShared(context.Background(), files, root)
	var s *catalog.Snapshot
	if err == nil {
		defer unlock()
		s, err = catalog.Load(files, root, c.host())
	}
	if err != nil {
		settings, _ := catalog.LoadSettings(files, root) // The first failure is the one to report.
		return graph.Unreadable(catalog.ProcessContext(root, settings), err)
	}
	return graph.Build(files, s, catalog.ProcessContext(root, s.Settings), scope.NewScope(root, c.host()))
}

func printGraph(g graph.Graph) error {
	out := bufio.NewWriter(os.Stdout)
	if g.Fleet != nil {
		view.Graph(out, g.Fleet)
		defer view.Supervision(os.Stderr, g.Fleet)
	}
	view.Issues(out, g.Issues)
	return out.Flush()
}
