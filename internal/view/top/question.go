package top

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/messages/bus"
)

// question is a line to fill in, or with only confirmed a y/n.
type question struct {
	prompt string
	// typed is called with each change, and entered with the final text.
	typed, entered func(text string) tea.Cmd
	mayBeEmpty     bool
	confirmed      tea.Cmd
}

// unsent is a line that could not be sent. The same prompt offers it again.
type unsent struct{ prompt, words string }

func (m *model) ask(q *question, text string) tea.Cmd {
	q.prompt = strings.TrimSpace(bus.OneLine(q.prompt)) + " "
	m.question, m.input.Prompt = q, q.prompt
	m.input.SetWidth(max(m.width-ansi.StringWidth(q.prompt)-1, 1))
	m.input.SetValue(text)
	m.input.CursorEnd()
	return m.input.Focus()
}

func (m *model) confirm(text string, action tea.Cmd) tea.Cmd {
	return m.ask(&question{prompt: text + " [y/N]", confirmed: action}, "")
}

// compose asks for a line that entered sends, and keeps it if that fails.
func (m *model) compose(q *question) tea.Cmd {
	prompt, entered, words := q.prompt, q.entered, ""
	if m.unsent.prompt == prompt {
		words, m.unsent = m.unsent.words, unsent{}
	}
	q.entered = func(words string) tea.Cmd {
		send := entered(words)
		return func() tea.Msg {
			outcome, _ := send().(acted)
			outcome.line = unsent{prompt, words}
			return outcome
		}
	}
	return m.ask(q, words)
}

func (m *model) answer(msg tea.Msg) tea.Cmd {
	q, key := m.question, ""
	if press, ok := msg.(tea.KeyPressMsg); ok {
		key = press.String()
	}
	switch {
	case q.confirmed != nil && key == "":
		return nil
	case q.confirmed != nil:
		if m.question = nil; key == "y" {
			return q.confirmed
		}
		return nil
	case key == "esc" || key == "ctrl+c":
		m.question = nil
		m.input.SetValue("")
	case key == "enter":
		if m.question = nil; q.entered != nil && (q.mayBeEmpty || m.input.Value() != "") {
			return q.entered(m.input.Value())
		}
	default:
		m.input, _ = m.input.Update(msg) // Its commands only blink a cursor and read the clipboard.
	}
	if q.typed != nil {
		return q.typed(m.input.Value())
	}
	return nil
}
