package main

import (
	"fmt"
	"io"
	"os"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
)

type jobCmd struct {
	busFlags
	Add    jobAddCmd    `cmd:"" help:"Queue a job, and print its number."`
	Ls     jobLsCmd     `cmd:"" help:"List the open jobs."`
	Show   jobShowCmd   `cmd:"" help:"Print a job and its result."`
	Wait   jobWaitCmd   `cmd:"" help:"Wait for jobs to end. Fails unless all are done."`
	Done   jobDoneCmd   `cmd:"" help:"As its holder, report a job finished."`
	Fail   jobFailCmd   `cmd:"" help:"As its holder, report that a job cannot be done."`
	Cancel jobCancelCmd `cmd:"" help:"End a job that is open, and tell its holder to stop."`
	Retry  jobRetryCmd  `cmd:"" help:"Queue a failed or cancelled job again."`
}

func (jobCmd) Help() string { return "Example: st2 job ls" }

func (c *jobCmd) queue(g *globals) (ops.Jobs, error) {
	mail, err := c.open(g)
	if err != nil {
		return ops.Jobs{}, err
	}
	return mail.Jobs()
}

// jobArg is the job that a command is about.
type jobArg struct {
	Job messages.JobID `arg:"" help:"The job's number."`
	jsonFlag
}

func (c *jobCmd) change(g *globals, f jsonFlag, text func(io.Writer, ops.ChangedJob), do func(ops.Jobs) (ops.ChangedJob, error)) error {
	queue, err := c.queue(g)
	if err != nil {
		return err
	}
	j, err := do(queue)
	view.Warnings(os.Stderr, j.Warnings)
	return show(f, j, err, text)
}

type jobAddCmd struct {
	Title          prose            `arg:"" help:"One line that says what to do."`
	Message        prose            `short:"m" help:"The details, up to 256 KiB. - reads standard input." placeholder:"TEXT"`
	Role           string           `help:"Give it to any agent with this role." placeholder:"ROLE"`
	To             string           `help:"Give it to this agent." placeholder:"AGENT"`
	After          []messages.JobID `help:"Wait until this job is done. Repeat it for more." placeholder:"JOB"`
	Check          string           `help:"The check in catalog.kdl that decides whether it is done." placeholder:"NAME"`
	IdempotencyKey string           `help:"Repeating the command with the same key adds nothing new." placeholder:"KEY"`
	jsonFlag
}

func (*jobAddCmd) Help() string {
	return `Example: st2 job add "Add a dark theme" --role worker --check tests`
}

func (c *jobAddCmd) Run(g *globals, parent *jobCmd) error {
	number := func(out io.Writer, j ops.ChangedJob) { fmt.Fprintln(out, j.ID) }
	return parent.change(g, c.jsonFlag, number, func(q ops.Jobs) (ops.ChangedJob, error) {
		return q.Add(ops.JobRequest{
			Title: c.Title.line(), Body: c.Message.text, Role: c.Role, To: ops.Ref{Name: c.To},
			After: c.After, Check: c.Check, IdempotencyKey: c.IdempotencyKey,
		})
	})
}

type jobLsCmd struct {
	Mine bool `help:"Only the one that the acting agent holds."`
	All  bool `help:"Also those that have ended."`
	jsonFlag
}

func (*jobLsCmd) Help() string { return "Example: st2 job ls --mine" }

func (c *jobLsCmd) Run(g *globals, parent *jobCmd) error {
	queue, err := parent.queue(g)
	if err != nil {
		return err
	}
	jobs, err := queue.List(ops.JobsRequest{Mine: c.Mine, All: c.All})
	return showPartial(c.jsonFlag, jobs, len(jobs), err, view.Jobs)
}

type jobShowCmd struct{ jobArg }

func (*jobShowCmd) Help() string { return "Example: st2 job show 7" }

func (c *jobShowCmd) Run(g *globals, parent *jobCmd) error {
	queue, err := parent.queue(g)
	if err != nil {
		return err
	}
	j, err := queue.Show(c.Job)
	return show(c.jsonFlag, j, err, view.Job)
}

type jobWaitCmd struct {
	Jobs []messages.JobID `arg:"" name:"job" help:"The jobs' numbers."`
	timeoutFlag
	jsonFlag
}

func (*jobWaitCmd) Help() string { return "Example: st2 job wait 7 8" }

func (c *jobWaitCmd) Run(g *globals, parent *jobCmd) error {
	ctx, cancel, err := c.context()
	if err != nil {
		return err
	}
	defer cancel()
	queue, err := parent.queue(g)
	if err != nil {
		return err
	}
	jobs, err := queue.Wait(ctx, c.Jobs)
	return showPartial(c.jsonFlag, jobs, len(jobs), err, view.Jobs)
}

type jobDoneCmd struct {
	jobArg
	Message prose `short:"m" help:"The result, up to 64 KiB, for whoever added it and the jobs after it." placeholder:"TEXT"`
}

func (*jobDoneCmd) Help() string { return `Example: st2 job done 7 -m "On the branch dark-theme."` }

func (c *jobDoneCmd) Run(g *globals, parent *jobCmd) error {
	return parent.change(g, c.jsonFlag, view.ChangedJob, func(q ops.Jobs) (ops.ChangedJob, error) { return q.Done(c.Job, c.Message.text) })
}

type jobFailCmd struct {
	jobArg
	Message prose `short:"m" help:"Why. It is required." placeholder:"TEXT"`
}

func (*jobFailCmd) Help() string { return `Example: st2 job fail 7 -m "The design is missing."` }

func (c *jobFailCmd) Run(g *globals, parent *jobCmd) error {
	return parent.change(g, c.jsonFlag, view.ChangedJob, func(q ops.Jobs) (ops.ChangedJob, error) { return q.Fail(c.Job, c.Message.text) })
}

type jobCancelCmd struct{ jobArg }

func (*jobCancelCmd) Help() string { return "Example: st2 job cancel 7" }

func (c *jobCancelCmd) Run(g *globals, parent *jobCmd) error {
	return parent.change(g, c.jsonFlag, view.ChangedJob, func(q ops.Jobs) (ops.ChangedJob, error) { return q.Cancel(c.Job) })
}

type jobRetryCmd struct{ jobArg }

func (*jobRetryCmd) Help() string { return "Example: st2 job retry 7" }

func (c *jobRetryCmd) Run(g *globals, parent *jobCmd) error {
	return parent.change(g, c.jsonFlag, view.ChangedJob, func(q ops.Jobs) (ops.ChangedJob, error) { return q.Retry(c.Job) })
}
