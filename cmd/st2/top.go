package main

import (
	"errors"
	"os"

	"golang.org/x/term"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/view/top"
)

type topCmd struct{ scopeFlags }

func (*topCmd) Help() string {
	return `Shows the inbox, the supervisor tree with each agent's state, job and branch,
and the selected agent's screen. Keys approve, deny and reply, and open a grid
of screens, an agent's mail, history or diff, and the jobs. ? lists them.

Example: st2 top`
}

func (c *topCmd) Run(g *globals) error {
	scope, err := c.scope(g)
	if err != nil {
		return err
	}
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("st2 top needs a terminal; `st2 tasks` and `st2 agents` print the same facts")
	}
	if err := catalog.Require(fsys.OS{}, scope.Catalog); err != nil {
		return err
	}
	return top.Run(scope)
}
