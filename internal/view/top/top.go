// Package top is the live view of a fleet, and of what waits for its operator.
// It renders what fleet and ops give it, and is told of each change.
package top

import (
	"context"
	"os"
	"sync"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/scope"
)

// framesPerSecond bounds what is sent over a slow link.
const framesPerSecond = 15

// Run shows the scope's fleet until the person quits.
func Run(scope scope.Scope) error {
	inbox, err := ops.OpenInbox(scope, spec.AgentID(os.Getenv(spec.EnvAgent)))
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	m := newModel(scope, inbox)
	program := tea.NewProgram(m, tea.WithFPS(framesPerSecond))
	m.start = func(read reader) context.CancelFunc {
		ctx, cancel := context.WithCancel(ctx)
		go read(ctx, func(msg tea.Msg) { program.Send(fed{ctx.Done(), msg}) })
		return cancel
	}
	m.start(m.followFleet)
	m.start(m.followInbox)
	_, err = program.Run()
	m.acting.Lock() // A replacement that was cut short would leave its task stopped.
	defer m.acting.Unlock()
	return err
}

// model is the state of the view.
type model struct {
	scope         scope.Scope
	inbox         ops.Inbox
	width, height int
	page          page
	// pager holds the text of any page but the fleet and the grid.
	pager pager

	start func(reader) context.CancelFunc
	feeds map[feed]context.CancelFunc

	fleet *fleet.Snapshot
	// agents is in the order of the supervisor tree, and troubled counts some of them.
	agents   []*agent
	troubled int
	// progress is the sum of the agents'.
	progress mark
	screens  map[spec.AgentID][]string
	branches branches
	// shown is the agent whose mail, history or diff the pager holds.
	shown spec.AgentID

	// items is nil until the inbox has been read. The open item stays, whatever becomes of them.
	items []fleet.Item
	open  *openItem
	// arrival is the item that the notice announces.
	arrival *fleet.Item

	// rows holds the agents that match the search.
	rows        []*agent
	search      string
	cursor, top int

	// question is what the last line is asking, if anything.
	question *question
	input    textinput.Model
	unsent   unsent
	notice   string
	// acting is shared by the operations under way.
	acting sync.RWMutex
}

func newModel(scope scope.Scope, inbox ops.Inbox) *model {
	input := textinput.New()
	input.SetVirtualCursor(false)
	return &model{
		scope: scope, inbox: inbox, input: input, fleet: &fleet.Snapshot{}, feeds: map[feed]context.CancelFunc{},
		screens: map[spec.AgentID][]string{}, branches: branches{of: map[spec.AgentID]ops.Branch{}},
	}
}

func (m *model) Init() tea.Cmd { return nil }

// Update takes a message, and then fits what is read to what is on the screen.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.handle(msg)
	height := m.listHeight()
	m.top = max(min(m.top, m.cursor, len(m.rows)-height), m.cursor-height+1, 0)
	m.follow()
	m.pager.fit(m.width, m.pagerHeight())
	return m, tea.Batch(cmd, m.steady(), m.readBranches())
}

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case fed:
		if !msg.outdated() {
			return m.handle(msg.news)
		}
	case *fleet.Snapshot:
		m.take(msg)
	case []fleet.Item:
		m.takeItems(msg)
	case screen:
		m.screens[msg.of] = msg.rows
	case text:
		m.pager.set(msg)
	case diff:
		m.pager.set(msg.text)
		m.branches.take([]spec.AgentID{msg.Agent}, []ops.Branch{msg.Branch})
	case branchesRead:
		return m.takeBranches(msg)
	case rested:
		m.branches.busy = false
	case steadied:
		msg.item.steady = msg.item.steady || msg.wait == msg.item.waits
	case acted:
		m.takeOutcome(msg)
	case tea.KeyPressMsg:
		if m.question == nil {
			return m.key(msg.String())
		}
		return m.answer(msg)
	case tea.PasteMsg:
		if m.question != nil {
			return m.answer(msg)
		}
	}
	return nil
}
