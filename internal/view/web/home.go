package web

import (
	"cmp"
	"html/template"
	"strings"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
)

// deepestIndent is the last level of the tree that the style sheet indents.
const deepestIndent = 6

type home struct {
	Inbox   inboxView
	Waiting int
	// Calm means that the whole inbox was read, and is empty.
	Calm  bool
	Tally []tally
	Rows  template.HTML
}

type tally struct {
	State fleet.State
	Count int
}

// agentRow is comparable, so that an open page draws only the rows that have changed.
type agentRow struct {
	Path, Label, Description string
	State, Tone              string
	Job, Step, Context       string
	Depth, Percent, Unread   int
}

func homePage(v *visit) content {
	h, counts := home{Inbox: v.inboxOf(v.items), Waiting: len(v.items), Calm: len(v.items) == 0 && v.unread == nil}, map[fleet.State]int{}
	var rows strings.Builder
	drawn := make(map[agentRow]string, len(v.fleet.Agents))
	for _, b := range v.fleet.Tree() {
		row := v.rowOf(b.Agent)
		row.Depth = min(b.Depth, deepestIndent)
		if drawn[row] = v.rows[row]; drawn[row] == "" {
			drawn[row] = render(v.look, "row", row)
		}
		rows.WriteString(drawn[row])
		counts[b.State]++
	}
	v.rows, h.Rows = drawn, template.HTML(rows.String())
	for _, state := range fleet.States {
		if counts[state] > 0 {
			h.Tally = append(h.Tally, tally{state, counts[state]})
		}
	}
	return content{title: "Fleet", section: "home", html: render(v.look, "home", h)}
}

func (v *visit) rowOf(a *fleet.Agent) agentRow {
	row := agentRow{
		Path: agentPath(a.ID), Label: a.Label(), Description: clip(cmp.Or(a.Spec.Description, a.Spec.Name)),
		State: string(a.State), Tone: tone(a.State), Step: clip(cmp.Or(v.fleet.Names.Text(a.Note()), view.Step(a))),
	}
	if a.Job != nil {
		row.Job = "#" + a.Job.ID.String() + " " + a.Job.Title
	}
	if a.Mail != nil {
		row.Unread = a.Inbox
	}
	if a.Context != nil {
		if row.Context = a.Context.Brief(); a.Context.Percent != nil {
			row.Percent = *a.Context.Percent
		}
	}
	return row
}
