package main

import (
	"fmt"
	"io"

	"github.com/st2/st2/internal/ops"
)

// author opens the selected catalog for changes. other is as for catalog.
func (g *globals) author(other string, host hostFlag) (ops.Catalog, error) {
	scope, err := g.scope(other, host)
	return ops.OpenCatalog(scope, actingAgent()), err
}

// receiptFlag is embedded by commands that report with a receipt.
type receiptFlag struct {
	JSON bool `help:"Print the receipt as JSON."`
}

// showReceipt is show, with the JSON indented.
func showReceipt[T any](f receiptFlag, receipt T, err error, text func(io.Writer, T)) error {
	if err == nil && f.JSON {
		return printIndentedJSON(receipt)
	}
	return show(jsonFlag{}, receipt, err, text)
}

// printReceipt is showReceipt for a text that is some words on one line.
func printReceipt[T any](f receiptFlag, receipt T, err error, words ...any) error {
	return showReceipt(f, receipt, err, func(out io.Writer, _ T) { fmt.Fprintln(out, words...) })
}

type agentCmd struct {
	New          agentNewCmd     `cmd:"" help:"Declare a new agent."`
	Rm           agentRmCmd      `cmd:"" help:"Stop and archive an agent, and remove its worktree if that holds no work."`
	Address      addressCmd      `cmd:"" help:"Set or clear an agent's address."`
	DesiredState desiredStateCmd `cmd:"" help:"Suspend, retire or resume an agent."`
	Digest       agentDigestCmd  `cmd:"" help:"Print the digest of a spec or a bundle."`
	Publish      publishCmd      `cmd:"" help:"Create or replace one declaration."`
}

func (agentCmd) Help() string { return "Example: st2 agent new clock -- watch date" }
