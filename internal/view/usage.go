package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

const barCells = 20

// Usage prints a report as a table, with bars if it is for a terminal.
func Usage(out io.Writer, r ops.UsageReport, bars bool) {
	var most int64
	teams, priced := false, r.Total.Cost != nil
	for _, row := range r.Rows {
		if teams = teams || row.Team != nil; row.Tokens != nil {
			most = max(most, row.Tokens.Total)
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(name string, counts [4]string, team, cost, rest string) {
		cells := append([]string{name}, counts[:]...)
		if teams {
			cells = append(cells, team)
		}
		if priced {
			cells = append(cells, cost)
		}
		fmt.Fprintln(table, strings.Join(append(cells, rest), "\t"))
	}
	line(strings.ToUpper(string(r.By)), [4]string{"INPUT", "CACHED", "OUTPUT", "TOTAL"}, "TEAM", "COST", "")
	for _, row := range r.Rows {
		var bar, team string
		if bars && row.Tokens != nil && row.Tokens.Total > 0 {
			bar = strings.Repeat("█", int(max(1, row.Tokens.Total*barCells/most))) + " "
		}
		if row.Team != nil {
			team = tokenCounts(row.Team)[3]
		}
		name := strings.Repeat("  ", row.Depth) + bus.OneLine(cmp.Or(row.Name, "(none)"))
		line(name, tokenCounts(row.Tokens), team, cost(row.Tokens), bar+bus.OneLine(row.Title)+budgetNote(row))
	}
	line("all", tokenCounts(&r.Total), "", cost(&r.Total), "since "+human.Time(r.Since, time.Now()))
	_ = table.Flush() // A builder cannot fail.
	for row := range strings.Lines(text.String()) {
		fmt.Fprintln(out, strings.TrimRight(row, " \n"))
	}
	if strings.Contains(text.String(), "?") || r.Total.Partial || r.Total.CostPartial {
		fmt.Fprintln(out, "? is not known here, and + leaves that out.")
	}
}

func budgetNote(row ops.UsageRow) string {
	b := row.Budget
	switch {
	case b == nil:
		return ""
	case b.Err != "":
		return "budget: " + b.Err
	}
	return fmt.Sprintf("%.0f%% of its budget of %s until %s", 100*float64(b.Used)/float64(b.Tokens), human.Tokens(b.Tokens), human.Time(b.Until, time.Now()))
}

func tokenCounts(t *ops.Tokens) [4]string {
	if t == nil {
		return [4]string{"?", "?", "?", "?"}
	}
	return [4]string{human.Tokens(t.Input), human.Tokens(t.Cached), human.Tokens(t.Output), human.Tokens(t.Total) + plusIf(t.Partial)}
}

func cost(t *ops.Tokens) string {
	if t == nil || t.Cost == nil {
		return "?"
	}
	return fmt.Sprintf("$%.2f", *t.Cost) + plusIf(t.CostPartial || t.Partial)
}

func plusIf(partial bool) string {
	if partial {
		return "+"
	}
	return ""
}
