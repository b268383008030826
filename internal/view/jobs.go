package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Jobs prints a row for each.
func Jobs(out io.Writer, jobs []ops.Job) {
	if len(jobs) == 0 {
		fmt.Fprintln(out, "no jobs")
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "JOB\tSTATE\tFOR\tHOLDER\tTITLE")
	for _, j := range jobs {
		title := j.Title
		if wait := JobWait(j); wait != "" {
			title += " [" + wait + "]"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", j.ID, j.State, bus.OneLine(jobTaker(j)), bus.OneLine(cmp.Or(orEmpty(j.HolderAddress), "-")), bus.OneLine(title))
	}
	_ = table.Flush() // out keeps the error.
}

// JobWait says what a waiting job waits for, and is empty for any other.
func JobWait(j ops.Job) string {
	switch {
	case len(j.BlockedBy) > 0:
		return "held by " + jobNumbers(j.BlockedBy) + ", failed or cancelled"
	case j.State == messages.JobWaiting:
		return "after " + jobNumbers(j.After)
	}
	return ""
}

func jobTaker(j ops.Job) string {
	if j.Role != nil {
		return "role " + *j.Role
	}
	return orEmpty(j.ToAddress)
}

func jobNumbers(ids []messages.JobID) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = id.String()
	}
	return strings.Join(words, ", ")
}

// Job prints one in full.
func Job(out io.Writer, j ops.Job) {
	now, state, check, ended := time.Now(), string(j.State), orEmpty(j.Check), ""
	if len(j.BlockedBy) > 0 {
		state += fmt.Sprintf(": %s; `st2 job retry %s` queues that again", JobWait(j), j.BlockedBy[0])
	}
	if j.FailedChecks > 0 {
		check += ", failed " + human.Count(j.FailedChecks, "time")
	}
	if j.Ended != nil {
		ended = human.Time(*j.Ended, now)
	}
	writeLabelled(out, 8, labelled{"job", j.ID.String()}, labelled{"title", j.Title}, labelled{"state", state},
		labelled{"for", jobTaker(j)}, labelled{"holder", orEmpty(j.HolderAddress)}, labelled{"after", jobNumbers(j.After)}, labelled{"check", check},
		labelled{"added", human.Time(j.Added, now) + " by " + cmp.Or(orEmpty(j.AddedByAddress), bus.Operator)}, labelled{"ended", ended})
	for _, part := range []labelled{{"", j.Body}, {"result:\n", orEmpty(j.Result)}, {"the last failed check:\n", orEmpty(j.CheckOutput)}} {
		if part.value != "" {
			fmt.Fprintf(out, "\n%s%s\n", part.label, strings.TrimRight(part.value, "\n"))
		}
	}
}

// ChangedJob prints where a job stands after a command.
func ChangedJob(out io.Writer, j ops.ChangedJob) {
	fmt.Fprintf(out, "job %s: %s\n", j.ID, j.State)
	if j.State == messages.JobChecking {
		fmt.Fprintln(out, "Its check decides. You will get mail if that fails.")
	}
}
