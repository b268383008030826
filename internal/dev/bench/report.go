//go:build linux

package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Report is the table of figures.
type Report struct {
	rows    []row
	skipped []string
	group   string
}

// figure is a number, and whose it is.
type figure struct {
	name  string
	value float64
}

type row struct {
	group, what, unit string
	agents            int
	value             float64
	// against is the figure that the target speaks of. Without a name, the
	// target is a figure in the row's unit.
	against figure
	target  target
	others  []figure
}

// target bounds a ratio or a figure. The zero value is no target.
type target struct {
	sign  string
	bound float64
}

func atMost(bound float64) target  { return target{"≤", bound} }
func atLeast(bound float64) target { return target{"≥", bound} }

func (t target) metBy(value float64) bool {
	return t.sign == "≤" && value <= t.bound || t.sign == "≥" && value >= t.bound
}

func (r *Report) add(next row) {
	next.group = r.group
	r.rows = append(r.rows, next)
}

// compare adds a row whose target is a ratio to the named one of its others.
// If that one was not measured, the row has no target.
func (r *Report) compare(next row, peer string, t target) {
	if i := slices.IndexFunc(next.others, func(f figure) bool { return f.name == peer }); i >= 0 {
		next.against, next.target = next.others[i], t
		next.others = slices.Delete(slices.Clone(next.others), i, i+1)
	}
	r.add(next)
}

// earlier finds a figure of this group that is already in the table.
func (r *Report) earlier(what string, agents int) (float64, bool) {
	for _, old := range r.rows {
		if old.group == r.group && old.what == what && old.agents == agents {
			return old.value, true
		}
	}
	return 0, false
}

func (r *Report) skip(peer string) {
	if !slices.Contains(r.skipped, peer) {
		r.skipped = append(r.skipped, peer)
	}
}

// Markdown prints the table.
func (r *Report) Markdown(w io.Writer) {
	fmt.Fprint(w, "| Group | Figure | Agents | st2 | Against | Ratio | Target | Result | Others |\n|---|---|--:|--:|---|--:|---|---|---|\n")
	for _, row := range r.rows {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row.cells(), " | "))
	}
	if len(r.skipped) > 0 {
		fmt.Fprintf(w, "\nSkipped, as not installed: %s.\n", strings.Join(r.skipped, ", "))
	}
}

func (r row) cells() []string {
	var agents, against, ratio, goal, result string
	if r.agents > 0 {
		agents = strconv.Itoa(r.agents)
	}
	judged, unit := r.value, " "+r.unit
	if r.against.name != "" {
		judged, unit = r.value/r.against.value, "×"
		against, ratio = r.against.name+" "+number(r.against.value), fmt.Sprintf("%.2f", judged)
	}
	if r.target != (target{}) {
		goal, result = fmt.Sprintf("%s %.3g%s", r.target.sign, r.target.bound, unit), "**missed**"
		if r.target.metBy(judged) {
			result = "met"
		}
	}
	var others []string
	for _, f := range r.others {
		others = append(others, f.name+" "+number(f.value))
	}
	return []string{r.group, r.what, agents, number(r.value) + " " + r.unit, against, ratio, goal, result, strings.Join(others, ", ")}
}

func number(value float64) string {
	switch {
	case value >= 100 || value == math.Trunc(value):
		return fmt.Sprintf("%.0f", value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}
