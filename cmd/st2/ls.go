package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
)

type lsCmd struct {
	Path string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
}

func (lsCmd) Help() string { return "Example: st2 ls ~/fleet" }

func (c *lsCmd) Run(g *globals) error {
	root, err := g.catalog(c.Path)
	if err != nil {
		return err
	}
	if file, err := single.Detect(fsys.OS{}, root); err != nil {
		return err
	} else if file != nil {
		listSpec(file)
		return nil
	}
	s, err := catalog.LoadLocked(context.Background(), fsys.OS{}, root, "<this-host>")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if err != nil || s.Fleet.Len() == 0 {
		fmt.Fprintln(out, "no specs found under", root)
	}
	if err != nil {
		return out.Flush()
	}
	for _, a := range s.Fleet.Agents() {
		listAgent(out, a)
	}
	err = out.Flush()
	for _, issue := range s.Issues() {
		label := "warning:"
		if issue.Severity == catalog.Error {
			label = "error:"
		}
		fmt.Fprintln(os.Stderr, label, issue.Detail())
	}
	return err
}

func listAgent(out *bufio.Writer, a *spec.Agent) {
	fmt.Fprintf(out, "%s  [service] (%s)", a.BusIdentity(), human.Count(len(a.Tasks), "task"))
	if !a.Runnable() {
		fmt.Fprint(out, "  [UNRENDERED: no task launch]")
	}
	if a.Desired.Reason != "" {
		fmt.Fprintf(out, "  [%s: %s]", a.Desired.State, a.Desired.Reason)
	} else if a.Desired.State != spec.Running {
		fmt.Fprintf(out, "  [%s]", a.Desired.State)
	}
	fmt.Fprintf(out, "\n    %s\n", a.Source.Path)
	for _, t := range a.Tasks {
		fmt.Fprintf(out, "      - %s %s: %s\n", t.Kind, t.Name, describeLaunch(t))
	}
}

func describeLaunch(t spec.Task) string {
	argv := t.Argv
	switch {
	case strings.ContainsFunc(t.Command, func(r rune) bool { return !strconv.IsGraphic(r) }):
		return "command " + strconv.QuoteToGraphic(t.Command)
	case t.Command != "":
		return "command " + t.Command
	case t.Derived:
		argv = []string{"st2", t.Name}
	case t.Harness != nil:
		argv = []string{"st2", "driver", t.Harness.Driver.Verb()}
	case len(argv) == 0:
		return "<none>"
	}
	quoted := make([]string, len(argv))
	for i, arg := range argv {
		quoted[i] = strconv.Quote(arg)
	}
	return "argv [" + strings.Join(quoted, ", ") + "]"
}
