package doctor

import (
	"fmt"
	"io"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// Report is the result of an examination.
type Report struct {
	Catalog  string    `json:"catalog"`
	Host     spec.Host `json:"host"`
	Problems int       `json:"problems"`
	Findings []Finding `json:"findings"`
}

// Examine runs every check. With needSupervisor, having no resident one is a problem.
func Examine(scope scope.Scope, needSupervisor bool) Report {
	r := Report{Catalog: scope.Catalog, Host: scope.Host, Findings: examine(scope, needSupervisor)}
	for _, f := range r.Findings {
		if f.Grade == Problem {
			r.Problems++
		}
	}
	return r
}

// Write gives each finding a line.
func (r Report) Write(out io.Writer, colour bool) {
	marks := map[Grade]string{Passed: "✓", Advisory: "⚠", Problem: "✗"}
	if colour {
		marks = map[Grade]string{Passed: "\x1b[32m✓\x1b[m", Advisory: "\x1b[33m⚠\x1b[m", Problem: "\x1b[31m✗\x1b[m"}
	}
	fmt.Fprintf(out, "st2 doctor — catalog %s, host '%s'\n", r.Catalog, r.Host)
	for _, f := range r.Findings {
		if f.Grade == Passed {
			fmt.Fprintf(out, "  %s %s\n", marks[f.Grade], bus.OneLine(f.Label))
		} else {
			fmt.Fprintf(out, "  %s %s — %s\n", marks[f.Grade], bus.OneLine(f.Label), bus.OneLine(f.Detail))
		}
	}
	if r.Problems == 0 {
		fmt.Fprintf(out, "\n%s all checks passed\n", marks[Passed])
	}
}
