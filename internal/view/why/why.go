// Package why says in plain sentences why an agent is in its state. The
// reasons are the actors' own: the resident supervisor's, or else those of a dry run.
package why

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// shownOutput is how many of a fault's last lines are repeated.
const shownOutput = 8

// Explanation is the answer for one agent or task.
type Explanation struct {
	Agent   spec.AgentID `json:"agent"`
	Address spec.Address `json:"address"`
	State   fleet.State  `json:"state"`
	Lines   []string     `json:"lines"`
	Next    []Suggestion `json:"next"`
	// Schedules holds those that will send something.
	Schedules []NextSlot `json:"schedules,omitempty"`
}

// Suggestion is a command that would help.
type Suggestion struct {
	Purpose string   `json:"purpose"`
	Argv    []string `json:"argv"`
}

// Write gives the sentences, and then the commands.
func Write(out io.Writer, e Explanation) {
	fmt.Fprintln(out, strings.Join(e.Lines, "\n"))
	if len(e.Next) > 0 {
		fmt.Fprintln(out)
	}
	for _, s := range e.Next {
		fmt.Fprintf(out, "To %s: %s\n", s.Purpose, bus.OneLine(shellword.Join(s.Argv)))
	}
}

// account is an explanation being written.
type account struct {
	Explanation
	fleet *fleet.Snapshot
	agent *fleet.Agent
	// flags go into every suggested command.
	flags []string
}

// Why explains a subject. flags are those that select its catalog and host.
func Why(ctx context.Context, subject fleet.Subject, flags []string) (Explanation, error) {
	s := subject.Read(fleet.Query{Launches: true, Patience: 5 * time.Second})
	if s.Err != nil {
		return Explanation{}, s.Err
	}
	agent := s.Agents[0]
	a := &account{Explanation: Explanation{Agent: agent.ID, Address: agent.Address, State: agent.State, Next: []Suggestion{}}, fleet: s, agent: agent, flags: flags}
	a.say("%s is %s.", agent.Identity, strings.TrimSuffix(agent.Summary(), "."))
	if err := s.Foresee(ctx); err != nil {
		a.say("%s.", sentence(err.Error()))
		a.suggest("examine the host", "doctor")
	}
	whole := subject.Task == nil || subject.Task.Name == spec.MainTask
	switch {
	case agent.LoadError != "":
		a.say("Its file does not load, so nothing starts or restarts it.")
		a.suggest("see every error", "validate")
	case agent.DesiredState != spec.Running:
		a.suggest("run it again", "agent", "desired-state", agent.Label(), "running")
	case agent.State == fleet.Limited && agent.OverBudget():
		a.suggest("see what has used the budget", "usage")
	case agent.State == fleet.Limited:
		a.suggest("have it try again", "nudge", agent.Label())
	case (agent.State == fleet.NeedsYou || agent.State == fleet.Stuck) && agent.Main().Kind == spec.PTY:
		a.suggest("look at its terminal", "attach", agent.Label())
	}
	for _, t := range agent.Tasks {
		if whole || t.RuntimeID == subject.Task.RuntimeID {
			a.task(t)
		}
	}
	if whole {
		a.mail()
		a.schedules()
	}
	for _, e := range agent.Lasting() {
		if whole || e.Task == subject.Task.RuntimeID {
			a.fault(e)
		}
	}
	if advice := s.Advice(); advice != "" {
		a.say("%s.", sentence(advice))
	}
	return a.Explanation, nil
}

// say writes one line. Much of what it quotes was written by agents, so none of it may steer the terminal.
func (a *account) say(format string, args ...any) {
	text := a.fleet.Names.Text(fmt.Sprintf(format, args...))
	trimmed := strings.TrimLeft(text, " ")
	a.Lines = append(a.Lines, text[:len(text)-len(trimmed)]+bus.OneLine(trimmed))
}

func (a *account) suggest(purpose string, args ...string) {
	a.recommend(purpose, slices.Concat([]string{"st2"}, args, a.flags))
}

func (a *account) recommend(purpose string, argv []string) {
	if !slices.ContainsFunc(a.Next, func(s Suggestion) bool { return slices.Equal(s.Argv, argv) }) {
		a.Next = append(a.Next, Suggestion{purpose, argv})
	}
}

func (a *account) mail() {
	if h := a.agent.ObservedState; h != nil && a.agent.Main() != nil && a.agent.Main().Runtime.State == fleet.Alive {
		a.say("Its harness has been %s for %s%s.", h.State, a.age(h.Since.Time()), prefixed(": ", *cmp.Or(h.Reason, new(string))))
	}
	box := bus.Real().Agent(a.agent.Spec.Source.Dir)
	if unread, _ := box.Names(bus.Inbox); len(unread) > 0 {
		a.say("It has %s, the oldest from %s ago.", human.Count(len(unread), "unread message"), a.age(unread[0].Sent().Time()))
	}
	if hold, held := box.Hold(); held {
		a.say("Its mail has been held for %s: %s.", a.age(hold.Since.Time()), hold.Reason)
		a.suggest("look at its terminal", "attach", a.agent.Label())
	}
}

func (a *account) fault(e messages.Episode) {
	a.say("Fault %s, raised %s ago (%s): %s", e.ID, a.age(e.RaisedAt), a.fleet.Holder(e), e.Summary)
	a.say("  %s", e.Cause)
	if e.Output != "" {
		lines := strings.Split(e.Output, "\n")
		for _, line := range lines[max(len(lines)-shownOutput, 0):] {
			a.say("  | %s", line)
		}
	}
	if e.Class != messages.TaskFault && len(e.Recovery) > 0 && !slices.Contains(e.Recovery, "why") {
		a.recommend("end the fault", a.fleet.Names.Command(e.Recovery))
	}
}

func (a *account) age(t time.Time) string { return human.Duration(a.fleet.Taken.Sub(t)) }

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
