package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
)

type tasksCmd struct {
	JSON bool `help:"Print one line of JSON."`
	hostFlag
}

func (*tasksCmd) Help() string {
	return `Lists every task of this host with its state. It fails if anything cannot be
proved. With --json it looks at every process itself.

Example: st2 tasks --json`
}

func (c *tasksCmd) Run(g *globals) error {
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return err
	}
	incomplete := errors.New("task inventory incomplete")
	if c.JSON {
		inv := fleet.Prove(scope)
		if err := printJSON(inv); err != nil || inv.Complete {
			return err
		}
		return incomplete
	}
	s := fleet.Read(scope, fleet.Query{Launches: true})
	if s.Catalog != nil {
		err = printBuffered(func(out io.Writer) { view.Tasks(out, s) })
	}
	view.Supervision(os.Stderr, s)
	for _, e := range s.Errors {
		fmt.Fprintln(os.Stderr, "error:", e)
		err = incomplete
	}
	return cmp.Or(err, s.FaultsErr)
}
