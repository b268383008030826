package main

import (
	"context"

	"github.com/st2/st2/internal/view"
)

type validateCmd struct {
	hostFlag
	Path      string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	Strict    bool   `help:"Fail on warnings too."`
	JSON      bool   `help:"Print the report as JSON."`
	Candidate string `help:"Check the catalog as if this declaration were published." placeholder:"FILE"`
}

func (validateCmd) Help() string { return "Example: st2 validate --strict" }

func (c *validateCmd) Run(g *globals) error {
	cat, err := g.author(c.Path, c.hostFlag)
	if err != nil {
		return err
	}
	report, err := cat.Validate(context.Background(), c.Candidate)
	if err := show(jsonFlag{c.JSON}, report, err, view.Validation); err != nil {
		return err
	}
	if report.Errors > 0 || c.Strict && report.Warnings > 0 {
		return exitCode(exitFailure)
	}
	return nil
}
