package top

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"

	tea "charm.land/bubbletea/v2"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/ops/replace"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/view"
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

// do runs an operation beside the view, and shows what it writes as one line.
func (m *model) do(operation func(ctx context.Context, out io.Writer) error) tea.Cmd {
	return func() tea.Msg {
		m.acting.RLock()
		defer m.acting.RUnlock()
		output := &proc.Tail{Keep: noticeBytes}
		if err := operation(context.Background(), output); err != nil {
			fmt.Fprintln(output, "Error:", err)
		}
		return notice(output, nil)
	}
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
	switch key {
	case "enter", "a":
		return m.attach(a)
	case "m":
		return m.ask(&question{prompt: fmt.Sprintf("to %s: ", a.Address), entered: func(text string) tea.Cmd {
			return m.send(a, text)
		}}, "")
	case "u":
		if tasks := a.tasksThat(parked); len(tasks) > 0 {
			return m.unpark(tasks)
		}
		m.notice = fmt.Sprintf("%s is not parked", a.Address)
	case "s":
		if a.Desired.State != spec.Running {
			return m.confirm(fmt.Sprintf("Resume %s?", a.Address), m.declare(a, spec.Desired{State: spec.Running}))
		}
		return m.confirm(fmt.Sprintf("Suspend %s? Its tasks will be stopped.", a.Address),
			m.declare(a, spec.Desired{State: spec.Suspended, Reason: "Suspended from st2 top"}))
	case "r":
		return m.replace(a)
	}
	return nil
}

func (m *model) confirm(text string, action tea.Cmd) tea.Cmd {
	return m.ask(&question{prompt: text + " [y/N] ", confirmed: action}, "")
}

func (m *model) send(a *agent, text string) tea.Cmd {
	return m.do(func(_ context.Context, out io.Writer) error {
		posted, err := ops.NewMail(directory.Open(m.scope), ops.Ref{}).Ask(ops.Ref{ID: a.ID}, text)
		view.Warnings(out, posted.Warnings)
		fmt.Fprintln(out, posted.Filename)
		return err
	})
}

func (m *model) unpark(tasks []string) tea.Cmd {
	return m.do(func(_ context.Context, out io.Writer) error {
		result, err := ops.Unpark(ops.UnparkRequest{Scope: m.scope, Tasks: tasks})
		if len(result.Tasks) > 0 {
			view.Unparked(out, result)
		}
		return err
	})
}

func (m *model) declare(a *agent, want spec.Desired) tea.Cmd {
	return m.do(func(ctx context.Context, out io.Writer) error {
		cat := ops.OpenCatalog(m.scope, spec.AgentID(os.Getenv(spec.EnvAgent)))
		edit, err := cat.SetDesiredState(ctx, ops.StateRequest{Agent: ops.Ref{ID: a.ID}, Desired: want})
		if err == nil {
			view.StateEdit(out, edit)
		}
		return err
	})
}

func (m *model) attach(a *agent) tea.Cmd {
	if len(a.tasks) == 0 || a.foremost().Kind != spec.PTY || a.foremost().Runtime.State != fleet.Alive {
		m.notice = fmt.Sprintf("%s has no running terminal on this host", a.Address)
		return nil
	}
	// The view is drawn again at once, over whatever the command has printed.
	self, _ := os.Executable() // Without it the command fails, and says so.
	command := exec.Command(self, "--catalog", m.scope.Catalog, "attach", "--host", string(m.scope.Host), "--", string(a.foremost().RuntimeID))
	complaint := &proc.Tail{Keep: noticeBytes}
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
	return m.confirm(fmt.Sprintf("Replace %s? Its process will be stopped.", a.Address), m.do(func(ctx context.Context, out io.Writer) error {
		result, err := ops.Replace(ctx, replace.Order{
			Scope: m.scope, Selectors: tasks, OnProgress: func(int, int) {}, OnWait: func(spec.RuntimeID, string) {},
		})
		view.Replacement(out, out, result)
		return err
	}))
}
