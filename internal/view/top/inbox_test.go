package top

import (
	"context"
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

func testModel() *model {
	m := newModel(scope.Scope{}, ops.Inbox{})
	m.start = func(reader) context.CancelFunc { return func() {} }
	m.Update(tea.WindowSizeMsg{Width: 60, Height: 24})
	return m
}

// permission has a word of its own at the far end of each line.
func permission(id, lines int) fleet.Item {
	item := fleet.Item{
		ID: messages.ItemID(fmt.Sprint(id)), Kind: messages.PermissionItem, Actions: []fleet.Action{fleet.Approve, fleet.Deny}, Stored: []messages.Item{{}},
	}
	for line := range lines {
		item.Detail += fmt.Sprintf("%s%c\n", strings.Repeat("界 ", line*7%50), rune(0x5000+id*100+line))
	}
	return item
}

func press(key rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: key, Text: string(key)} }

func TestNothingIsApprovedUnseen(t *testing.T) {
	approvals := 0
	rapid.Check(t, func(t *rapid.T) {
		m, all := testModel(), []fleet.Item{permission(1, 1), permission(2, 6), permission(3, 25)}
		m.Update(all)
		// shown is what has been drawn since the item was opened, and read what of that has had time to be read.
		var open *openItem
		var shown, read string
		for _, step := range rapid.SliceOfN(rapid.SampledFrom([]rune("iinjgG    yyy...~#")), 30, 60).Draw(t, "steps") {
			answering := m.open != nil && m.open.answering
			switch {
			case step == '~':
				m.Update(rapid.Permutation(all).Draw(t, "inbox")[rapid.IntRange(0, 3).Draw(t, "ended"):])
			case step == '#':
				m.Update(tea.WindowSizeMsg{Width: rapid.IntRange(0, 200).Draw(t, "width"), Height: rapid.IntRange(0, 50).Draw(t, "height")})
			case step == '.' && m.open != nil:
				m.Update(steadied{m.open, m.open.waits})
				read = shown
			default:
				m.Update(press(step))
			}
			if m.open != open {
				open, shown, read, answering = m.open, "", "", false
			}
			if open != nil && open.answering && !answering {
				approvals++
				if i := strings.IndexFunc(open.Detail, func(r rune) bool { return !strings.ContainsRune(read, r) }); i >= 0 || placeOf(m.items, open.ID) < 0 {
					t.Fatalf("item %s is approved, unread from byte %d", open.ID, i)
				}
			}
			shown += ansi.Strip(m.View().Content)
		}
	})
	if approvals == 0 {
		t.Error("no run came to an approval")
	}
}

func TestALineThatCannotBeSentIsKept(t *testing.T) {
	m := testModel()
	compose := func() {
		m.compose(&question{prompt: "to lead: ", entered: func(string) tea.Cmd { return func() tea.Msg { return acted{failed: true} } }})
	}
	compose()
	m.Update(tea.PasteMsg{Content: "A long thought."})
	m.Update(m.answer(tea.KeyPressMsg{Code: tea.KeyEnter})())
	if compose(); m.input.Value() != "A long thought." {
		t.Errorf("the line is %q", m.input.Value())
	}
}
