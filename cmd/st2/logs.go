package main

import (
	"fmt"
	"os"
	"syscall"

	"github.com/st2/st2/internal/ops"
)

type logsCmd struct {
	subjectFlags
	Follow   bool `short:"f" xor:"when" help:"Keep printing, also after a relaunch."`
	Previous bool `short:"p" xor:"when" help:"Print the log of an exec task's launch before this one."`
}

func (*logsCmd) Help() string {
	return `Prints an exec task's log, or a terminal's scrollback and screen as text.

Example: st2 logs -f web`
}

func (c *logsCmd) Run(g *globals) error {
	subject, err := c.find(g)
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled()
	defer stop()
	return ops.Logs(ctx, ops.LogsRequest{Subject: subject, Follow: c.Follow, Previous: c.Previous, Out: os.Stdout, Notes: os.Stderr})
}

type attachCmd struct {
	subjectFlags
	Force bool `help:"Attach even from inside another agent's terminal."`
}

func (*attachCmd) Help() string {
	return `Joins a task's terminal. Ctrl+\ leaves it again, and the task keeps running.

Example: st2 attach web`
}

func (c *attachCmd) Run(g *globals) error {
	subject, err := c.find(g)
	if err != nil {
		return err
	}
	pty, err := ops.Attach(subject, c.Force, func(note string) { fmt.Fprintln(os.Stderr, note) })
	if err != nil {
		return err
	}
	return fmt.Errorf("cannot run %s: %w", pty.Path, syscall.Exec(pty.Path, pty.Args, pty.Env))
}
