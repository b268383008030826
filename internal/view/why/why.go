// Package why says in plain sentences why an agent is in its state. The
// reasons are the actors' own: the resident supervisor's, or else those of a dry run.
package why

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/stuck"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// shownOutput is how many of a fault's last lines are repeated.
const shownOutput = 8

// account is an explanation being written.
type account struct {
	strings.Builder
	fleet.Subject
	// flags go into every suggested command.
	flags     []string
	standings map[spec.RuntimeID]control.Standing
	// resident means that the standings are a running supervisor's.
	resident bool
	next     []string
}

// Why explains a subject. flags are those that select its catalog and host.
func Why(ctx context.Context, subject fleet.Subject, flags []string) (string, error) {
	inv, err := subject.Observe()
	if err != nil {
		return "", err
	}
	a := &account{Subject: subject, flags: flags}
	if err := a.askActors(ctx, inv.Tasks); err != nil {
		a.say("%s.", sentence(err.Error()))
		a.suggest("examine the host", "doctor")
	}
	whole := subject.Task == nil || subject.Task.Name == spec.MainTask
	if desired := a.Agent.Desired; desired.State != spec.Running {
		a.say("%s is %s%s.", a.Agent.BusIdentity(), desired.State, prefixed(": ", desired.Reason))
		a.suggest("run it again", "agent", "desired-state", string(a.Agent.ID), "running")
	}
	if len(inv.Tasks) == 0 {
		a.say("%s declares no task, so there is nothing to run.", a.Agent.BusIdentity())
	}
	for _, t := range inv.Tasks {
		if whole || t.Target.Task == subject.Task {
			a.task(t)
		}
	}
	if whole {
		a.mail()
	}
	a.faults(whole)
	if !a.resident {
		a.say("No supervisor is running, so nothing is restarted and no history is kept.")
	}
	if len(a.next) > 0 {
		fmt.Fprintf(a, "\n%s\n", strings.Join(a.next, "\n"))
	}
	return a.String(), nil
}

func (a *account) askActors(ctx context.Context, tasks []fleet.Task) (err error) {
	var ids []spec.RuntimeID
	for _, t := range tasks {
		ids = append(ids, t.RuntimeID)
	}
	a.standings, err = daemon.Standings(a.Scope, ids)
	if a.resident = a.standings != nil; a.resident || len(ids) == 0 {
		return err
	}
	report, err := daemon.Once(ctx, daemon.Options{Scope: a.Scope, DryRun: true, Plan: actors.Plan{Mode: actors.Once, Only: ids}})
	a.standings = map[spec.RuntimeID]control.Standing{}
	for _, o := range report.Outcomes {
		a.standings[o.ID] = control.Standing{Verdict: o.Verdict, Reason: o.Reason}
	}
	if err == nil && report.Skipped != "" {
		err = fmt.Errorf("no pass can be made: %s", report.Skipped)
	}
	return err
}

// say writes one line. Much of what it quotes was written by agents, so none of it may steer the terminal.
func (a *account) say(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	trimmed := strings.TrimLeft(text, " ")
	fmt.Fprintln(a, text[:len(text)-len(trimmed)]+bus.OneLine(trimmed))
}

func (a *account) suggest(purpose string, args ...string) {
	a.recommend(purpose, slices.Concat([]string{"st2"}, args, a.flags))
}

func (a *account) recommend(purpose string, argv []string) {
	if line := "To " + purpose + ": " + bus.OneLine(shellword.Join(argv)); !slices.Contains(a.next, line) {
		a.next = append(a.next, line)
	}
}

func (a *account) mail() {
	box := bus.Real().Agent(a.Agent.Source.Dir)
	if h, ok := box.Observed(); ok {
		state := string(h.State)
		if h.Ask != "" && h.Ask != bus.AskNone {
			state = stuck.Finding{Reason: stuck.Prompting, Ask: h.Ask}.String()
		}
		a.say("Its harness has been %s for %s%s.", state, age(h.Since.Time()), prefixed(": ", h.Reason))
	}
	if unread, _ := box.Names(bus.Inbox); len(unread) > 0 {
		a.say("It has %d unread message(s), the oldest from %s ago.", len(unread), age(unread[0].Sent().Time()))
	}
	if hold, held := box.Hold(); held {
		a.say("Its mail has been held for %s: %s.", age(hold.Since.Time()), hold.Reason)
		a.suggest("look at its terminal", "attach", string(a.Agent.Address))
	}
}

func (a *account) faults(whole bool) {
	episodes, err := faults.Open(bus.Real(), a.Scope).Lasting()
	if err != nil {
		a.say("%s.", sentence(err.Error()))
	}
	for _, e := range episodes {
		if e.Agent != a.Agent.ID || e.Ended || !whole && e.Task != a.Task.RuntimeID {
			continue
		}
		a.say("Fault %s, raised %s ago (%s): %s", e.ID, age(e.RaisedAt), faults.Standing(e, a.Snapshot.Fleet), e.Summary)
		a.say("  %s", e.Cause)
		if e.Output != "" {
			lines := strings.Split(e.Output, "\n")
			for _, line := range lines[max(len(lines)-shownOutput, 0):] {
				a.say("  | %s", line)
			}
		}
		if e.Class != messages.TaskFault && len(e.Recovery) > 0 && !slices.Contains(e.Recovery, "why") {
			a.recommend("end the fault", e.Recovery)
		}
	}
}

func age(t time.Time) time.Duration { return max(time.Since(t), 0).Round(time.Second) }

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// sentence capitalises one of st2's own phrases.
func sentence(phrase string) string {
	if phrase == "" || phrase[0] < 'a' || phrase[0] > 'z' {
		return phrase
	}
	return strings.ToUpper(phrase[:1]) + strings.TrimSuffix(phrase[1:], ".")
}
