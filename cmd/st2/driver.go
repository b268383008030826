package main

import (
	"cmp"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/claude"
	"github.com/st2/st2/internal/harness/codex"
	"github.com/st2/st2/internal/harness/opencode"
	"github.com/st2/st2/internal/harness/pi"
	"github.com/st2/st2/internal/sys/scope"
)

// drivers has one line for each harness.
func drivers() map[string]harnessDriver {
	return map[string]harnessDriver{
		spec.Claude.Verb():   {spec.Claude, claude.New},
		spec.Pi.Verb():       {spec.Pi, pi.New},
		spec.OMP.Verb():      {spec.OMP, pi.New},
		spec.Codex.Verb():    {spec.Codex, codex.New},
		spec.OpenCode.Verb(): {spec.OpenCode, opencode.New},
	}
}

type harnessDriver struct {
	name spec.Driver
	make harness.NewDriver
}

type driverCmd struct {
	Verb      string         `arg:"" enum:"claude-session,codex,pi-session,omp-session,opencode-session,expand" help:"One of ${enum}."`
	Argv      []string       `arg:"" name:"command" sep:"none" help:"After --, the harness's command line. Its last argument is the first prompt. For expand, a declaration's file."`
	Agent     spec.AgentID   `name:"agent-id" aliases:"identity" env:"ST_AGENT" placeholder:"ID" help:"The agent's ID."`
	RuntimeID spec.RuntimeID `placeholder:"ID" help:"The task's runtime ID. Default: the agent's ID."`
	Deliver   spec.Transport `placeholder:"TRANSPORT" help:"The command line is an authored one: take no prompt from it, and never resume."`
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
	driver, runs := drivers()[c.Verb]
	switch {
	case !runs && len(c.Argv) == 1:
		return expand(root, c.Argv[0], c.host())
	case !runs:
		return usageError("expand takes one file")
	case c.Agent == "":
		return usageError("no agent to drive: pass --agent-id or set $ST_AGENT")
	}
	status, err := harness.Run(harness.Config{
		Scope: scope.NewScope(root, c.host()), Agent: c.Agent, Task: cmp.Or(c.RuntimeID, spec.RuntimeID(c.Agent)),
		Harness: driver.name, Argv: c.Argv, Deliver: c.Deliver,
	}, driver.make)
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
