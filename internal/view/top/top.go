// Package top is the live view of a fleet. It only reads: each action runs the
// st2 command of that name.
package top

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/scope"
)

const (
	// Each beat reads the selected agent's screen. The fleet itself tells of its changes.
	beatEvery = 2 * time.Second
	// The renderer wakes at this rate even when nothing changes.
	framesPerSecond = 15
)

// Run shows the scope's fleet until the person quits.
func Run(scope scope.Scope) error {
	input := textinput.New()
	input.SetVirtualCursor(false)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	changes := fleet.Follow(ctx, scope, fleet.Query{Mail: true, Launches: true})
	m := &model{scope: scope, input: input, changes: changes, fleet: &fleet.Snapshot{}}
	_, err := tea.NewProgram(m, tea.WithFPS(framesPerSecond)).Run()
	m.acting.Lock() // A replacement that was cut short would leave its task stopped.
	defer m.acting.Unlock()
	return err
}

type beat struct{}

// model is the state of the view.
type model struct {
	scope         scope.Scope
	width, height int

	changes <-chan *fleet.Snapshot
	fleet   *fleet.Snapshot
	// agents is in the order of the supervisor tree, and troubled counts some of them.
	agents   []*agent
	troubled int
	preview  preview
	// looking means that a preview is being read; again, that it is out of date already.
	looking, again bool

	// rows holds the agents that match the search.
	rows        []*agent
	search      string
	cursor, top int

	// question is what the last line is asking, if anything.
	question *question
	input    textinput.Model
	notice   string
	// acting is shared by the operations under way.
	acting sync.RWMutex
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.next(), nextBeat()) }

func nextBeat() tea.Cmd { return tea.Tick(beatEvery, func(time.Time) tea.Msg { return beat{} }) }

func (m *model) next() tea.Cmd {
	changes := m.changes
	return func() tea.Msg { return <-changes }
}

func (m *model) take(s *fleet.Snapshot) tea.Cmd {
	m.fleet, m.agents, m.troubled = s, arrange(s), 0
	for _, a := range s.Agents {
		if a.Troubled() {
			m.troubled++
		}
	}
	return tea.Batch(m.filter(), m.next())
}

func (m *model) look() tea.Cmd {
	if m.again = m.looking; m.looking {
		return nil
	}
	m.looking = true
	s, selected := m.fleet, m.selected()
	return func() tea.Msg { return readPreview(s, selected) }
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		return m, m.move(0)
	case beat:
		return m, tea.Batch(m.look(), nextBeat())
	case *fleet.Snapshot:
		if msg != nil {
			return m, m.take(msg)
		}
	case preview:
		if m.preview, m.looking = msg, false; m.again {
			return m, m.look()
		}
		return m, nil
	case acted:
		m.notice = string(msg)
		return m, nil
	case tea.KeyPressMsg:
		if m.question == nil {
			return m, m.key(msg.String())
		}
	}
	if m.question != nil {
		return m, m.answer(msg)
	}
	return m, nil
}

func (m *model) key(key string) tea.Cmd {
	m.notice = ""
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "down", "j":
		return m.move(1)
	case "up", "k":
		return m.move(-1)
	case "pgdown", "space":
		return m.move(m.listHeight())
	case "pgup":
		return m.move(-m.listHeight())
	case "end", "G":
		return m.move(len(m.rows))
	case "home", "g":
		return m.move(-len(m.rows))
	case "n", "tab":
		return m.nextTroubled()
	case "/":
		return m.ask(&question{prompt: "search: ", typed: func(text string) tea.Cmd { m.search = text; return m.filter() }}, m.search)
	case "esc":
		m.search = ""
		return m.filter()
	}
	if a := m.selected(); a != nil {
		return m.act(key, a)
	}
	return nil
}

func (m *model) selected() *agent {
	if m.cursor < len(m.rows) {
		return m.rows[m.cursor]
	}
	return nil
}

func (m *model) visible() []*agent { return m.rows[m.top:min(m.top+m.listHeight(), len(m.rows))] }

func (m *model) move(by int) tea.Cmd {
	m.cursor = max(min(m.cursor+by, len(m.rows)-1), 0)
	m.top = max(min(m.top, m.cursor, len(m.rows)-m.listHeight()), m.cursor-m.listHeight()+1, 0)
	return m.look()
}

func (m *model) nextTroubled() tea.Cmd {
	for step := 1; step <= len(m.rows); step++ {
		if i := (m.cursor + step) % len(m.rows); m.rows[i].now.Troubled() {
			return m.move(i - m.cursor)
		}
	}
	m.notice = "nothing needs attention"
	return nil
}

// filter applies the search, and keeps the selection on its agent.
func (m *model) filter() tea.Cmd {
	var selected spec.AgentID
	if a := m.selected(); a != nil {
		selected = a.ID
	}
	wanted := strings.ToLower(m.search)
	m.rows = slices.DeleteFunc(slices.Clone(m.agents), func(a *agent) bool {
		text := strings.Join([]string{string(a.Host), string(a.Address), string(a.ID), a.Name, a.Role, string(a.now.State), a.flags()}, " ")
		return !strings.Contains(strings.ToLower(text), wanted)
	})
	m.cursor = max(slices.IndexFunc(m.rows, func(a *agent) bool { return a.ID == selected }), 0)
	return m.move(0)
}
