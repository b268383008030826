package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

func (c *upCmd) materialize(scope scope.Scope) error {
	ctx, stop := untilSignalled()
	defer stop()
	results, diagnostics, err := daemon.Materialize(ctx, scope, daemon.Selection{Agent: c.Agent, Task: c.Task})
	if err != nil {
		return err
	}
	out, operations := bufio.NewWriter(os.Stdout), 0
	for _, r := range results {
		for _, change := range r.Changes {
			fmt.Fprintf(out, "%s: %s\n", r.Agent.Identity, change)
			operations++
		}
	}
	daemon.Print(out, os.Stderr, messages.Report{Diagnostics: diagnostics})
	fmt.Fprintf(out, "materialized %s for host '%s'; %s\n", counted(operations, "operation"), scope.Host, counted(len(diagnostics.Errors), "error"))
	if err := out.Flush(); err != nil || len(diagnostics.Errors) == 0 {
		return err
	}
	return exitCode(exitFailure)
}
