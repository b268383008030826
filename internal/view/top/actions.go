package top

import (
	"fmt"
	"os"
	"os/exec"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages/bus"
)

// noticeBytes is more than the line for notices can show.
const noticeBytes = 2 << 10

// acted is what a command said.
type acted string

// question is a line to fill in, or with only confirmed a y/n.
type question struct {
	prompt string
	// typed is called with each change, and entered with the final text.
	typed, entered func(text string) tea.Cmd
	confirmed      tea.Cmd
}

func (m *model) ask(q *question, text string) tea.Cmd {
	m.question, m.input.Prompt = q, q.prompt
	m.input.SetWidth(max(m.width-len(q.prompt)-1, 1))
	m.input.SetValue(text)
	m.input.CursorEnd()
	return m.input.Focus()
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
		if m.question = nil; q.entered != nil && m.input.Value() != "" {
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

// command is st2 itself, for this catalog and host. last follows a "--", since it is a person's text.
func (m *model) command(args []string, last ...string) *exec.Cmd {
	self, _ := os.Executable()
	args = slices.Concat([]string{"--catalog", m.scope.Catalog}, args, []string{"--host", string(m.scope.Host)})
	if len(last) > 0 {
		args = slices.Concat(args, []string{"--"}, last)
	}
	return exec.Command(self, args...)
}

func (m *model) run(args []string, last ...string) tea.Cmd {
	command := m.command(args, last...)
	return func() tea.Msg { return outcome(command) }
}

// outcome runs a command, and returns the end of what it said as one line.
func outcome(command *exec.Cmd) acted {
	output := &proc.Tail{Keep: noticeBytes}
	command.Stdout, command.Stderr = output, output
	return notice(output, command.Run())
}

func notice(output *proc.Tail, err error) acted {
	said := output.End().String()
	if said == "" && err != nil {
		said = err.Error()
	}
	return acted(bus.OneLine(said))
}

// act starts what a key does to an agent. Whatever disrupts it is confirmed first.
func (m *model) act(key string, a *agent) tea.Cmd {
	id := string(a.ID)
	switch key {
	case "enter", "a":
		return m.attach(a)
	case "m":
		return m.ask(&question{prompt: fmt.Sprintf("to %s: ", a.Address), entered: func(text string) tea.Cmd {
			return m.run([]string{"ask"}, string(a.Host)+"."+string(a.Address), text)
		}}, "")
	case "u":
		if tasks := a.tasksThat(parked); len(tasks) > 0 {
			return m.run([]string{"unpark"}, tasks...)
		}
		m.notice = fmt.Sprintf("%s is not parked", a.Address)
	case "s":
		if a.Desired.State != spec.Running {
			return m.confirm(fmt.Sprintf("Resume %s?", a.Address), "agent", "desired-state", "--id", id, "running")
		}
		return m.confirm(fmt.Sprintf("Suspend %s? Its tasks will be stopped.", a.Address),
			"agent", "desired-state", "--id", id, "suspended", "--reason", "Suspended from st2 top")
	case "r":
		return m.replace(a)
	}
	return nil
}

func (m *model) confirm(text string, args ...string) tea.Cmd {
	return m.ask(&question{prompt: text + " [y/N] ", confirmed: m.run(args)}, "")
}

func (m *model) attach(a *agent) tea.Cmd {
	if len(a.tasks) == 0 || a.foremost().Kind != spec.PTY || a.foremost().Runtime.State != fleet.Alive {
		m.notice = fmt.Sprintf("%s has no running terminal on this host", a.Address)
		return nil
	}
	// The view is drawn again at once, over whatever the command has printed.
	command, complaint := m.command([]string{"attach"}, string(a.foremost().RuntimeID)), &proc.Tail{Keep: noticeBytes}
	command.Stderr = complaint
	return tea.ExecProcess(command, func(err error) tea.Msg { return notice(complaint, err) })
}

// replace takes the drifted tasks, or if none has drifted the foremost.
func (m *model) replace(a *agent) tea.Cmd {
	tasks := a.tasksThat(drifted)
	if len(tasks) == 0 && len(a.tasks) > 0 {
		tasks = []string{string(a.foremost().RuntimeID)}
	}
	if len(tasks) == 0 {
		m.notice = fmt.Sprintf("%s has no task on this host", a.Address)
		return nil
	}
	args := []string{"replace"}
	for _, task := range tasks {
		args = append(args, "--task="+task)
	}
	return m.confirm(fmt.Sprintf("Replace %s? Its process will be stopped.", a.Address), args...)
}
