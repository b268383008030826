package companion

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/drivers"
	"github.com/st2/st2/internal/sys/collector"
	"github.com/st2/st2/internal/sys/scope"
)

// Driver is the command line of `st2 driver`.
type Driver struct {
	Verb      string         `arg:"" help:"A harness's verb, such as claude-session or codex, or expand."`
	Argv      []string       `arg:"" name:"command" sep:"none" help:"After --, the harness's command line. Its last argument is the first prompt. For expand, a declaration's file."`
	Agent     spec.AgentID   `name:"agent-id" aliases:"identity" env:"ST_AGENT" placeholder:"ID" help:"The agent's ID."`
	RuntimeID spec.RuntimeID `placeholder:"ID" help:"The task's runtime ID. Default: the agent's ID."`
	Deliver   spec.Transport `placeholder:"TRANSPORT" help:"The command line is an authored one: take no prompt from it, and never resume."`
	AllowBus  bool           `help:"Let the harness run st2's mail, state and job commands without asking."`
	Allow     []string       `placeholder:"COMMAND" help:"With --allow-bus, further commands of st2's."`
}

// Check finds the mistakes that a parser cannot.
func (c *Driver) Check() error {
	switch {
	case spec.DriverOfVerb(c.Verb) == "":
		return fmt.Errorf("unknown verb %q: `st2 driver expand FILE` shows the one for a declaration", c.Verb)
	case c.Agent == "":
		return errors.New("no agent to drive: pass --agent-id or set $ST_AGENT")
	}
	return nil
}

// Serve runs the harness, and returns the status to exit with.
func (c *Driver) Serve(catalog string, host spec.Host) (int, error) {
	collector.RestWhenIdle()
	root, err := scope.Catalog(catalog)
	if err != nil {
		return 0, err
	}
	var allowance *spec.Allowance
	if c.AllowBus {
		allowance = &spec.Allowance{Extra: c.Allow}
	}
	name := spec.DriverOfVerb(c.Verb)
	status, err := harness.Run(harness.Config{
		Scope: scope.NewScope(root, host), Agent: c.Agent, Task: cmp.Or(c.RuntimeID, spec.RuntimeID(c.Agent)),
		Harness: name, Argv: c.Argv, Deliver: c.Deliver, Allowed: allowance.Commands(),
	}, drivers.Of(name).New)
	if err != nil {
		return 0, err
	}
	return exitLike(status), nil
}

// exitLike ends this process the way that another one ended, or returns the status for that.
func exitLike(status syscall.WaitStatus) int {
	if !status.Signaled() {
		return status.ExitStatus()
	}
	// Go answers the other signals with a stack dump.
	switch sig := status.Signal(); sig {
	case syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT:
		signal.Reset(sig)
		_ = syscall.Kill(os.Getpid(), sig)
		time.Sleep(time.Second) // Another thread may be the one to take it.
	}
	return 128 + int(status.Signal())
}
