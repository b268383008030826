package web

import (
	"cmp"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
)

// deepestIndent is the last level of the tree that the style sheet indents.
const deepestIndent = 6

type home struct {
	Inbox   inboxView
	Waiting int
	Tally   []tally
	Rows    []agentRow
}

type tally struct {
	State fleet.State
	Count int
}

// agentRow holds plain strings, which a template writes several times faster than it calls methods.
type agentRow struct {
	Path, Label, Description string
	State, Tone              string
	Job, Step, Context       string
	Depth, Percent, Unread   int
}

func homePage(v *visit) content {
	h, counts := home{Inbox: v.inboxOf(v.items), Waiting: len(v.items)}, map[fleet.State]int{}
	for _, b := range v.fleet.Tree() {
		row := v.rowOf(b.Agent)
		row.Depth = min(b.Depth, deepestIndent)
		h.Rows = append(h.Rows, row)
		counts[b.State]++
	}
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
