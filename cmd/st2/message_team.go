package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/view"
)

// teamFlags select several recipients in place of one.
type teamFlags struct {
	Under string `help:"Write to every agent below this one." placeholder:"AGENT"`
	Role  string `help:"Write to every agent with this role." placeholder:"ROLE"`
}

func printTeamPosts(f jsonFlag, posts []ops.TeamPost, err error) error {
	for _, p := range posts {
		view.Warnings(os.Stderr, p.Warnings)
	}
	return showPartial(f, posts, len(posts), err, func(out io.Writer, posts []ops.TeamPost) {
		for _, p := range posts {
			fmt.Fprintf(out, "%s\t%s\n", p.Filename, p.To)
		}
	})
}

// askTeam prints each reply under its sender's address, in the team's order.
func (c *askCmd) askTeam(ctx context.Context, mail ops.Mail, question string) error {
	posts, err := mail.AskTeam(ops.Team(c.teamFlags), question)
	if err != nil || !c.Wait && c.Timeout == "" {
		return printTeamPosts(c.jsonFlag, posts, err)
	}
	for _, p := range posts {
		view.Warnings(os.Stderr, p.Warnings)
	}
	var errs []error
	for _, p := range posts {
		answer, err := mail.AwaitAnswer(ctx, ops.Ref{ID: p.ID}, p.Filename)
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no reply from %s within %s; `st2 inbox` will show it", p.To, c.Timeout)
		}
		errs = append(errs, show(c.jsonFlag, answer, err, func(out io.Writer, m ops.Message) {
			fmt.Fprintf(out, "%s:\n%s", p.To, human.Visible(*m.Body))
		}))
	}
	return errors.Join(errs...)
}
