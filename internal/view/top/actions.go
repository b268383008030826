package top

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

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

// acted is how an operation went.
type acted struct {
	said   string
	failed bool
	// item is the one that it answered, and line what was typed for it.
	item *openItem
	line unsent
}

func (m *model) takeOutcome(outcome acted) {
	m.notice = outcome.said
	if !outcome.failed {
		return
	}
	if outcome.item != nil {
		outcome.item.answering = false
	}
	if outcome.line.words != "" {
		m.unsent = outcome.line
	}
}

func (m *model) mail() ops.Mail { return ops.NewMail(directory.Open(m.scope), ops.Ref{}) }

// do runs an operation beside the view, and shows what it writes as one line.
func (m *model) do(operation func(ctx context.Context, out io.Writer) error) tea.Cmd {
	return func() tea.Msg {
		m.acting.RLock()
		defer m.acting.RUnlock()
		output := &proc.Tail{Keep: noticeBytes}
		err := operation(context.Background(), output)
		if err != nil {
			fmt.Fprintln(output, "Error:", err)
		}
		return notice(output, err)
	}
}

func notice(output *proc.Tail, err error) acted {
	said := output.End().String()
	if said == "" && err != nil {
		said = err.Error()
	}
	return acted{said: bus.OneLine(strings.ReplaceAll(strings.TrimSpace(said), "\nwarning:", "; warning:")), failed: err != nil}
}

// act starts what a key does to an agent. Whatever disrupts it is confirmed first.
func (m *model) act(key string, a *agent) tea.Cmd {
	switch key {
	case "enter", "a":
		return m.attach(a)
	case "m":
		return m.compose(&question{prompt: fmt.Sprintf("to %s: ", a.Address), entered: func(text string) tea.Cmd {
			return m.send(a, text)
		}})
	case "x":
		return m.confirm(fmt.Sprintf("Interrupt %s? Its turn will end.", a.Address), m.interrupt(a))
	case "u":
		if tasks := a.tasksThat(parked); len(tasks) > 0 {
			return m.unpark(tasks)
		}
		m.notice = fmt.Sprintf("%s is not parked", a.Address)
	case "s":
		if a.DesiredState != spec.Running {
			return m.confirm(fmt.Sprintf("Resume %s?", a.Address), m.declare(a, spec.Desired{State: spec.Running}))
		}
		return m.confirm(fmt.Sprintf("Suspend %s? Its tasks will be stopped.", a.Address),
			m.declare(a, spec.Desired{State: spec.Suspended, Reason: "Suspended from st2 top"}))
	case "r":
		return m.replace(a)
	}
	return nil
}

func (m *model) interrupt(a *agent) tea.Cmd {
	return m.do(func(ctx context.Context, out io.Writer) error {
		result, err := m.mail().Interrupt(ctx, ops.Ref{ID: a.ID})
		if err == nil {
			view.Interruption(out, result)
		}
		return err
	})
}

func (m *model) send(a *agent, text string) tea.Cmd {
	return m.do(func(_ context.Context, out io.Writer) error {
		posted, err := m.mail().Ask(ops.Ref{ID: a.ID}, text)
		if err == nil {
			fmt.Fprintln(out, "sent to", a.Address)
		}
		view.Warnings(out, posted.Warnings)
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
	if t := a.Foremost(); t == nil || t.Kind != spec.PTY || !alive(t) && a.State != fleet.Asleep {
		m.notice = fmt.Sprintf("%s has no running terminal on this host", a.Address)
		return nil
	}
	// The view is drawn again at once, over whatever the command has printed.
	self, _ := os.Executable() // Without it the command fails, and says so.
	command := exec.Command(self, "--catalog", m.scope.Catalog, "attach", "--host", string(m.scope.Host), "--", string(a.Foremost().RuntimeID))
	complaint := &proc.Tail{Keep: noticeBytes}
	command.Stderr = complaint
	return tea.ExecProcess(command, func(err error) tea.Msg { return notice(complaint, err) })
}

// replace takes the drifted tasks, or if none has drifted the foremost.
func (m *model) replace(a *agent) tea.Cmd {
	tasks := a.tasksThat(drifted)
	if len(tasks) == 0 && len(a.Tasks) > 0 {
		tasks = []string{string(a.Foremost().RuntimeID)}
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
