//go:build linux

package soak

import (
	"fmt"
	"strings"
)

const host = "soak"

// task is one declared process, as the checker knows it.
type task struct {
	name  string
	agent *agent
	live  procID
	// doomed means that the soak itself has given live a reason to end.
	doomed bool
}

// agent is a terminal, its DING companion and an exec task.
type agent struct {
	number              int
	name                string
	terminal, ding, job *task
	// helper is the job's own child, or nil.
	helper *task

	// sleeps marks a sleeper, which has no job.
	sleeps bool
	// unscheduled counts the fair rounds since its last slot.
	unscheduled int

	suspended bool
	revision  int
	// steady counts the rounds for which it has been as declared, and overdue
	// the fair rounds for which it has not.
	steady, overdue int
	// dingMayEnd lasts while the terminal is away, since DING follows it.
	dingMayEnd bool
	// backlogs is how many more notices of unread mail it may be given.
	backlogs int
}

// steadyRounds is longer than DING outlives its session.
const steadyRounds = 10

func newAgent(number int) *agent {
	a := &agent{number: number, name: agentName(number), dingMayEnd: true}
	newTask := func(suffix string) *task { return &task{name: a.name + suffix, agent: a} }
	a.terminal, a.ding, a.job = newTask(""), newTask(".ding"), newTask(".job")
	if a.jobTemper() == parent {
		a.helper = newTask(".job" + helperSuffix)
	}
	return a
}

func agentName(number int) string { return fmt.Sprintf("a%03d", number) }

func (a *agent) tasks() []*task {
	if a.helper == nil {
		return []*task{a.terminal, a.ding, a.job}
	}
	return []*task{a.terminal, a.ding, a.job, a.helper}
}

// bystander agents get mail and edits but are never killed, so their holders
// and companions grow as old as the run.
func (a *agent) bystander() bool { return a.number%10 == 0 }

func (a *agent) jobTemper() temper { return [...]temper{plain, parent, stubborn}[a.number%3] }

func (a *agent) settled() bool { return a.steady >= steadyRounds }

// doom excuses the end of t, and of what goes with it.
func (t *task) doom() {
	a := t.agent
	t.doomed, a.steady = t.live != procID{}, 0
	switch {
	case t == a.terminal:
		a.dingMayEnd = true
	case t == a.job && a.helper != nil:
		a.helper.doom()
	}
}

// asDeclared reports whether all of its tasks run undisturbed, or none does if it is suspended.
func (a *agent) asDeclared() bool {
	for _, t := range a.tasks() {
		if t.doomed || (t.live == procID{}) != a.suspended {
			return false
		}
	}
	return true
}

func (a *agent) declaration(w *world) string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	argv := func(t *task, how temper) string {
		return fmt.Sprintf("argv %q %q %q %q %q", w.self, workerArg, w.dir, t.name, how)
	}
	line("agent %q {\n  id %[1]q\n  host %q", a.name, host)
	if a.number > 0 {
		line("  supervisor %q", agentName(a.number/10))
	}
	if w.teamwork() {
		line("  role %q", role)
	}
	if w.teamwork() && a.bystander() {
		line("  stream \"ci\" {}\n  schedule \"tick\" { every %q; ding %q; }", a.period(), slotText)
	}
	if a.suspended {
		line(`  desired-state "suspended" reason="soak"`)
	}
	line(`  restart { attempts 3; interval "%dms"; mode %q; }`, 15*w.tick.Milliseconds(), [...]string{"delay", "fail"}[a.number%2])
	line(`  env { REVISION "%d"; }`, a.revision)
	line("  %s\n  ding", argv(a.terminal, [...]temper{plain, plain, plain, stubborn, plain}[a.number%5]))
	line("  exec \"job\" { %s; }\n}", argv(a.job, a.jobTemper()))
	return b.String()
}
