package main

import (
	"cmp"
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

type driverCmd struct {
	Verb      string         `arg:"" help:"A harness's verb, such as claude-session or codex, or expand."`
	Argv      []string       `arg:"" name:"command" sep:"none" help:"After --, the harness's command line. Its last argument is the first prompt. For expand, a declaration's file."`
	Agent     spec.AgentID   `name:"agent-id" aliases:"identity" env:"ST_AGENT" placeholder:"ID" help:"The agent's ID."`
	RuntimeID spec.RuntimeID `placeholder:"ID" help:"The task's runtime ID. Default: the agent's ID."`
	Deliver   spec.Transport `placeholder:"TRANSPORT" help:"The command line is an authored one: take no prompt from it, and never resume."`
	AllowBus  bool           `help:"Let the harness run st2's mail, state and job commands without asking."`
	Allow     []string       `placeholder:"COMMAND" help:"With --allow-bus, further commands of st2's."`
	hostFlag
}

func (*driverCmd) Help() string {
	return "A harness block in a declaration runs this for you. The verb expand runs nothing: it prints what the blocks in a file stand for.\n\n" +
		"Example: st2 driver claude-session --agent-id lab.dev -- claude 'Fix the build.'"
}

func (c *driverCmd) Run(g *globals) error {
	root, err := g.catalog("")
	if err != nil {
		return err
	}
	name := spec.DriverOfVerb(c.Verb)
	switch {
	case c.Verb == "expand" && len(c.Argv) == 1:
		return expand(root, c.Argv[0], c.host())
	case c.Verb == "expand":
		return usageError("expand takes one file")
	case name == "":
		return usageError(fmt.Sprintf("unknown verb %q: `st2 driver expand FILE` shows the one for a declaration", c.Verb))
	case c.Agent == "":
		return usageError("no agent to drive: pass --agent-id or set $ST_AGENT")
	}
	collector.RestWhenIdle()
	var allowance *spec.Allowance
	if c.AllowBus {
		allowance = &spec.Allowance{Extra: c.Allow}
	}
	status, err := harness.Run(harness.Config{
		Scope: scope.NewScope(root, c.host()), Agent: c.Agent, Task: cmp.Or(c.RuntimeID, spec.RuntimeID(c.Agent)),
		Harness: name, Argv: c.Argv, Deliver: c.Deliver, Allowed: allowance.Commands(),
	}, drivers.Of(name).New)
	if err != nil {
		return err
	}
	return exitLike(status)
}

// exitLike ends this process the way that another one ended.
func exitLike(status syscall.WaitStatus) error {
	if !status.Signaled() {
		return exitCode(status.ExitStatus())
	}
	// Go answers the other signals with a stack dump.
	switch sig := status.Signal(); sig {
	case syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT:
		signal.Reset(sig)
		_ = syscall.Kill(os.Getpid(), sig)
		time.Sleep(time.Second) // Another thread may be the one to take it.
	}
	return exitCode(128 + int(status.Signal()))
}
