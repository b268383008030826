package main

import (
	"context"
	"os"

	"github.com/st2/st2/internal/ops"
)

// faultsRelayCmd is run by whoever raises a fault while no supervisor is resident.
type faultsRelayCmd struct{}

func (*faultsRelayCmd) Run(g *globals, parent *faultsCmd) error {
	scope, err := g.scope("", parent.hostFlag)
	if err != nil {
		return err
	}
	return ops.RelayFault(context.Background(), scope, os.Stdin)
}

// faultsPageCmd is run by a supervisor for each page.
type faultsPageCmd struct{}

func (*faultsPageCmd) Run(g *globals, parent *faultsCmd) error {
	scope, err := g.scope("", parent.hostFlag)
	if err != nil {
		return err
	}
	return ops.PageOperator(scope, os.Stdin, os.Stdout)
}
