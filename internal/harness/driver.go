// Package harness runs a coding harness in its task's terminal, delivers its
// mail and reports what it is doing. All that the harnesses share is here, so
// each subfolder holds only a launcher, a transport and a state reader.
//
// Nothing here writes to the terminal while the harness runs, and nothing
// types at it.
package harness

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Driver is what differs between harnesses. One value serves one start.
type Driver interface {
	// Launch returns the command to run in the terminal. Whatever it starts
	// must end with ctx, which lasts as long as this start.
	Launch(ctx context.Context, start Start) (Command, error)
	// Watch reports to the Session until ctx ends. It begins once the command
	// runs. An error is a fault and stops the harness; nil stops nothing.
	Watch(ctx context.Context) error
	// Hears reports whether the link that carries state and mail is up. The
	// loss of one that is not a hook's must be reported with LinkLost.
	Hears() bool
	// Send and Find are those of delivery.Transport. Mail is held until the
	// Session's first report.
	Send(ctx context.Context, n delivery.Notice) (proof string, err error)
	Find(ctx context.Context, n delivery.Notice) (proof string, err error)
}

// NewDriver makes the Driver that reports to s.
type NewDriver func(s *Session) Driver

// Config is the command line of `st2 driver`.
type Config struct {
	Scope   scope.Scope
	Agent   spec.AgentID
	Task    spec.RuntimeID
	Harness spec.Driver
	// Argv is the harness's command line. It ends with the first prompt,
	// unless Deliver is set.
	Argv []string
	// Deliver marks an authored launch, whose arguments st2 cannot interpret.
	Deliver spec.Transport
	// Allowed lists the commands of st2's that the harness may run without asking.
	Allowed []string
}

// Start says how to start the harness this time.
type Start struct {
	// Argv is the declared command line without its prompt (or "--prompt").
	Argv []string
	// Prompt is the declared one, or a short "continue" with Resume. An
	// authored launch has none, nor has a resume after sleep.
	Prompt string
	// Resume is what Session.Remember was last given, or empty for a clean
	// start. If the command then fails before the Session's first report, a
	// clean start follows.
	Resume string
	// Restored is the saved context and the boot ritual. The model must get
	// all of it, on a resume too.
	Restored Restored
}

// With returns the command line with the driver's own flags, short of the
// prompt. In an authored launch they follow the program called name, as its
// last argument may be anything.
func (s Start) With(name spec.Driver, flags ...string) []string {
	if s.Prompt != "" {
		return slices.Concat(s.Argv, flags)
	}
	program := s.Program(name)
	return slices.Concat(program, flags, s.Argv[len(program):])
}

// Program is the part of the command line that runs the program called name, through any wrapper.
func (s Start) Program(name spec.Driver) []string {
	after := 1 + max(0, slices.IndexFunc(s.Argv, func(arg string) bool { return filepath.Base(arg) == string(name) }))
	return s.Argv[:after:after]
}

// Values lists what the declared command line gives to any of the flags.
func (s Start) Values(flags ...string) (values []string) {
	for i, arg := range s.Argv {
		switch flag, value, joined := strings.Cut(arg, "="); {
		case !slices.Contains(flags, flag):
		case joined:
			values = append(values, value)
		case i+1 < len(s.Argv):
			values = append(values, s.Argv[i+1])
		}
	}
	return values
}

// Has reports whether the declared command line gives one of the flags.
func (s Start) Has(flags ...string) bool {
	return slices.ContainsFunc(s.Argv, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, flag)
	})
}

// Command is what runs in the terminal.
type Command struct {
	Argv []string
	// Env is added to Session.Environ.
	Env []string
}

// NoticeText is what the model is told. It holds Marker(n.Name).
func NoticeText(n delivery.Notice) string {
	if n.Kind != messages.MailNotice {
		return n.Text()
	}
	return n.Text() + ": st2 message read " + string(n.Name)
}

// Marker tells a notice's text from every other.
func Marker(name bus.Name) string { return "[id:" + name.ID() + "]" }
