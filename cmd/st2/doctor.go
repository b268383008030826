package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/st2/st2/internal/view/doctor"
	"github.com/st2/st2/messages/bus"
)

type doctorCmd struct {
	scopeFlags
	RequireSupervisor bool `help:"Count it as a problem if no st2 up is running."`
	Quiet             bool `short:"q" help:"Leave out the checks that pass."`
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
	marks := [...]string{doctor.Passed: "✓", doctor.Advisory: "⚠", doctor.Problem: "✗"}
	if wantsColour() {
		marks = [...]string{doctor.Passed: "\x1b[32m✓\x1b[m", doctor.Advisory: "\x1b[33m⚠\x1b[m", doctor.Problem: "\x1b[31m✗\x1b[m"}
	}
	var out strings.Builder
	fmt.Fprintf(&out, "st2 doctor — catalog %s, host '%s'\n", scope.Catalog, scope.Host)
	problems := 0
	for _, f := range doctor.Examine(scope, c.RequireSupervisor) {
		if f.Grade == doctor.Problem {
			problems++
		}
		if f.Grade != doctor.Passed {
			fmt.Fprintf(&out, "  %s %s — %s\n", marks[f.Grade], bus.OneLine(f.Label), bus.OneLine(f.Detail))
		} else if !c.Quiet {
			fmt.Fprintf(&out, "  %s %s\n", marks[f.Grade], f.Label)
		}
	}
	if problems > 0 {
		fmt.Print(out.String())
		return fmt.Errorf("%d problem(s) found", problems)
	}
	fmt.Printf("%s\n%s all checks passed\n", &out, marks[doctor.Passed])
	return nil
}

func wantsColour() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(os.Stdout.Fd()))
}
