package web

import (
	"html/template"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view/why"
)

const (
	shownLetters = 60
	shownEvents  = 30
	// fewestRows is the height of a screen that is nearly empty.
	fewestRows = 8
)

// agentView is the head of an agent's page, above one of its tabs.
type agentView struct {
	agentRow
	Agent *fleet.Agent
	// Running is its foremost task, if that runs.
	Running          *fleet.Task
	Parked, ReadOnly bool
	Inbox            inboxView
	Tab              string
	Content          template.HTML
}

// tab draws one part of an agent's page, and gives the part's name as its section.
type tab func(v *visit, a *fleet.Agent) content

func agentPage(draw tab) page {
	return func(v *visit) content {
		a := findAgent(v.fleet, v.request.PathValue("id"))
		if a == nil {
			return content{title: "No such agent", missing: true, html: render(v.look, "missing", v.request.PathValue("id"))}
		}
		c := draw(v, a)
		head := agentView{
			agentRow: v.rowOf(a), Agent: a, Running: running(a), Parked: len(parkedTasks(a)) > 0, ReadOnly: v.ReadOnly,
			Inbox: v.inboxOf(slices.DeleteFunc(slices.Clone(v.items), func(item fleet.Item) bool { return item.Agent != a.ID })),
			Tab:   c.section, Content: template.HTML(c.html),
		}
		return content{title: a.Label(), section: "home", html: render(v.look, "agent", head), watch: c.watch}
	}
}

func withID(s *fleet.Snapshot, id spec.AgentID) *fleet.Agent {
	if i := slices.IndexFunc(s.Agents, func(a *fleet.Agent) bool { return a.ID == id }); i >= 0 {
		return s.Agents[i]
	}
	return nil
}

// findAgent takes the ID that links hold, or whatever a person would type.
func findAgent(s *fleet.Snapshot, word string) *fleet.Agent {
	if a := withID(s, spec.AgentID(word)); a != nil {
		return a
	}
	if ref, err := s.Names.Fleet.Select(word, s.Scope.Host, spec.ToOperate); err == nil {
		return withID(s, ref.Agent.ID)
	}
	return nil
}

func running(a *fleet.Agent) *fleet.Task {
	if t := a.Foremost(); t != nil && t.Runtime.State == fleet.Alive {
		return t
	}
	return nil
}

func parkedTasks(a *fleet.Agent) (ids []string) {
	for _, t := range a.Tasks {
		if t.Parked != nil {
			ids = append(ids, string(t.RuntimeID))
		}
	}
	return ids
}

type screenView struct {
	Agent *fleet.Agent
	Task  *fleet.Task
	// Columns and Lines are zero unless the rows are those of a running terminal.
	Columns, Lines int
	Rows           [][]run
}

func screenTab(v *visit, a *fleet.Agent) content {
	c, screen := content{section: "screen"}, screenView{Agent: a, Task: a.Foremost()}
	if t := running(a); t != nil && t.Kind == spec.PTY {
		picture := v.picture
		if c.watch = t; picture == nil {
			picture = firstPicture(v.request.Context(), v.fleet, t)
		}
		if picture != nil {
			screen.Columns, screen.Lines = int(picture.Size.Cols), int(picture.Size.Rows)
			screen.Rows = make([][]run, max(min(screen.Lines, fewestRows), len(picture.Rows)))
			for i, row := range picture.Rows {
				screen.Rows[i] = runsOf(row)
			}
		}
	} else if screen.Task != nil {
		for line := range strings.Lines(v.fleet.Screen(screen.Task)) {
			screen.Rows = append(screen.Rows, []run{{Text: strings.TrimSuffix(line, "\n")}})
		}
	}
	c.html = render(v.look, "screen", screen)
	return c
}

type mailView struct {
	Label         string
	Conversations []ops.Conversation
	Older         int
	Err           error
}

func (s *server) mail() ops.Mail { return ops.NewMail(directory.Open(s.Scope), ops.Ref{}) }

func mailTab(v *visit, a *fleet.Agent) content {
	m := mailView{Label: a.Label()}
	m.Conversations, m.Older, m.Err = v.mail().Conversations(ops.Ref{ID: a.ID}, shownLetters)
	return content{section: "mail", html: render(v.look, "mail", m)}
}

type whyView struct {
	why.Explanation
	Agent  *fleet.Agent
	Events []ops.Happening
	Err    error
}

func whyTab(v *visit, a *fleet.Agent) content {
	w := whyView{Agent: a}
	if !a.Remote && a.LoadError == "" {
		w.Explanation, w.Err = why.Why(v.request.Context(), fleet.Subject{Scope: v.Scope, Snapshot: v.fleet.Catalog, Agent: a.Spec}, nil)
		w.Events, _ = ops.History(v.Scope, ops.HistoryRequest{Agent: a.Label(), Limit: shownEvents}) // What stops it stops Why too.
		slices.Reverse(w.Events)
	}
	return content{section: "why", html: render(v.look, "why", w)}
}
