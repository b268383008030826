package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/st2/st2/internal/view/doctor"
)

type doctorCmd struct {
	scopeFlags
	RequireSupervisor bool `help:"Count it as a problem if no st2 up is running."`
	Quiet             bool `short:"q" help:"Leave out the checks that pass."`
	jsonFlag
}

func (*doctorCmd) Help() string {
	return `Checks the supervisor, the catalog and every agent of this host, and changes
nothing. A problem (✗) makes it fail; an advisory (⚠) does not.

Example: st2 doctor --quiet --require-supervisor`
}

func (c *doctorCmd) Run(g *globals) error {
	scope, err := c.scope(g)
	if err != nil {
		return err
	}
	report := doctor.Examine(scope, c.RequireSupervisor)
	if c.Quiet {
		report.Findings = slices.DeleteFunc(report.Findings, func(f doctor.Finding) bool { return f.Grade == doctor.Passed })
	}
	err = show(c.jsonFlag, report, nil, func(out io.Writer, r doctor.Report) { r.Write(out, wantsColour()) })
	if err == nil && report.Problems > 0 {
		return fmt.Errorf("%d problem(s) found", report.Problems)
	}
	return err
}

func wantsColour() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(os.Stdout.Fd()))
}
