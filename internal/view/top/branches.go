package top

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/messages/bus"
)

// After Git has run, it rests for restFactor times as long, so that a busy fleet takes a bounded share of a core.
const restFactor = 9

// branches is what Git last said of the agents that have been on the screen.
type branches struct {
	of map[spec.AgentID]ops.Branch
	// asked and progress describe the last reading.
	asked    []spec.AgentID
	progress mark
	busy     bool
}

type branchesRead struct {
	found []ops.Branch
	err   error
	cost  time.Duration
}

type rested struct{}

// mark differs once something may have changed.
type mark int64

// progress moves with each sign that the agent's work may have: a launch, a turn, a reply of its model or a step.
func (a *agent) progress() (sum mark) {
	if t := a.Foremost(); alive(t) {
		sum += mark(t.Started.UnixMilli())
	}
	if a.ObservedState != nil {
		sum += mark(a.ObservedState.Since)
	}
	if a.Context != nil {
		sum += mark(a.Context.Used)
	}
	if a.Activity != nil {
		sum += mark(a.Activity.UpdatedAt)
	}
	return sum
}

// readBranches asks again after any agent's progress, since one's merge puts the others behind.
func (m *model) readBranches() tea.Cmd {
	b := &m.branches
	if b.busy || m.page != fleetPage {
		return nil
	}
	var ids []spec.AgentID
	for _, a := range m.visible() {
		if !a.Remote {
			ids = append(ids, a.ID)
		}
	}
	unasked := func(id spec.AgentID) bool { return !slices.Contains(b.asked, id) }
	if len(ids) == 0 || b.progress == m.progress && !slices.ContainsFunc(ids, unasked) {
		return nil
	}
	b.busy, b.asked, b.progress = true, ids, m.progress
	return func() tea.Msg {
		began := time.Now()
		found, err := ops.Branches(context.Background(), m.scope, ids...)
		return branchesRead{found, err, time.Since(began)}
	}
}

func (m *model) takeBranches(read branchesRead) tea.Cmd {
	if read.err == nil { // The heading tells of a catalog that cannot be read.
		m.branches.take(m.branches.asked, read.found)
	}
	return tea.Tick(min(restFactor*read.cost, 10*time.Second), func(time.Time) tea.Msg { return rested{} })
}

func (b *branches) take(asked []spec.AgentID, found []ops.Branch) {
	for _, id := range asked {
		delete(b.of, id)
	}
	for _, branch := range found {
		b.of[branch.Agent] = branch
	}
}

// name is empty for an agent with no checkout.
func (b *branches) name(a *agent) string {
	if branch, found := b.of[a.ID]; found && branch.Error == "" {
		return bus.OneLine(cmp.Or(branch.Branch, "(detached)"))
	}
	return ""
}

// distance says how many commits the agent is ahead of its base, and behind it.
func (b *branches) distance(a *agent) string {
	switch branch := b.of[a.ID]; {
	case branch.Error != "":
		return "?"
	case branch.Ahead > 0 && branch.Behind > 0:
		return fmt.Sprintf("↑%d↓%d", branch.Ahead, branch.Behind)
	case branch.Ahead > 0:
		return fmt.Sprintf("↑%d", branch.Ahead)
	case branch.Behind > 0:
		return fmt.Sprintf("↓%d", branch.Behind)
	}
	return ""
}
