//go:build linux

package soak

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// checker holds st2 to its guarantees. What must never happen fails at once.
// What must happen in time is counted in rounds, and a loaded machine slows
// the rounds as it slows st2.
type checker struct {
	*world
	agents  []*agent
	tasks   map[string]*task
	table   procTable
	journal journalReader
	mail    ledger
	// strays counts the fair rounds for which a process has belonged to no task.
	strays   map[procID]int
	launches int

	sleepers []*agent
	// slots holds those that have been read, by agent and time.
	slots    map[string]bool
	operator operator
	page     *page
}

func (c *checker) check() error {
	if c.supervisor != (procID{}) && len(c.exited) > 0 {
		return errors.Join(errors.New("the supervisor ended by itself"), <-c.exited)
	}
	entries, err := c.journal.next()
	errs := []error{err}
	for _, e := range entries {
		errs = append(errs, c.read(e))
	}
	processes := c.table.scan()
	for _, t := range c.tasks {
		// A scan can miss a process whose parent ends meanwhile, so absence is checked again.
		if p := processes[t.live.pid]; t.live != (procID{}) && (p.procID != t.live || p.zombie) && !t.live.alive() {
			errs = append(errs, t.ended())
		}
	}
	errs = append(errs, c.findCompanions(processes), c.findOrphans(processes))
	for _, a := range c.agents {
		errs = append(errs, c.converge(a))
	}
	return errors.Join(append(errs, c.mail.age(c.fair(), c.patience), c.checkTeam(), c.checkPage())...)
}

func (t *task) mayEnd() bool {
	a := t.agent
	// A relaunch can be under way when its agent is suspended.
	return t.doomed || a.suspended || a.sleeps || t == a.ding && a.dingMayEnd
}

func (t *task) ended() (err error) {
	if !t.mayEnd() {
		err = fmt.Errorf("disturbed: the healthy task %s (PID %d) has ended", t.name, t.live.pid)
	}
	t.live, t.doomed = procID{}, false
	return err
}

func (c *checker) began(t *task, id procID) (err error) {
	switch {
	case t.live == procID{}:
	case t.live.alive():
		return fmt.Errorf("duplicate: %s runs as PID %d and %d", t.name, t.live.pid, id.pid)
	default:
		err = t.ended()
	}
	a := t.agent
	if a.suspended && a.settled() {
		err = fmt.Errorf("orphan: %s was launched while suspended", t.name)
	}
	if t == a.terminal || t == a.ding {
		a.backlogs++
	}
	t.live, a.steady = id, 0
	c.launches++
	return err
}

func (c *checker) read(e entry) error {
	t, id := c.tasks[e.Task], procID{e.PID, e.Start}
	switch e.Event {
	case started:
		return c.began(t, id)
	case overlapped:
		return fmt.Errorf("duplicate: %s started as PID %d while PID %s ran", t.name, id.pid, e.Text)
	case signalled:
		if t.live == id && !t.mayEnd() {
			return fmt.Errorf("disturbed: the healthy task %s got the signal %q", t.name, e.Text)
		}
	case typed:
		return c.mail.noticed(t.agent, e.Text)
	case slotRead:
		return c.slotRead(t.agent, e.Text, e.At)
	case jobDone:
		return c.operator.finished(e.Text)
	case handled:
		if t.agent.sleeps {
			t.agent.overdue = 0
		}
		return c.mail.handled(t.agent, e.Text)
	}
	return nil
}

// findCompanions finds the DING processes, which write no journal.
func (c *checker) findCompanions(processes map[int]process) (err error) {
	for _, p := range processes {
		if p.name != "st2" && p.name != companion || p.zombie || !slices.Contains(p.argv, "ding") {
			continue
		}
		for _, arg := range p.argv {
			if t := c.tasks[arg+".ding"]; t != nil && t.live != p.procID && p.alive() {
				err = errors.Join(err, c.began(t, p.procID))
				break
			}
		}
	}
	return err
}

func (c *checker) findOrphans(processes map[int]process) (err error) {
	owned := map[int]bool{os.Getpid(): true, c.supervisor.pid: true}
	if c.page != nil {
		owned[c.page.server.pid] = true
	}
	byPID := map[int]*task{}
	for _, t := range c.tasks {
		owned[t.live.pid], byPID[t.live.pid] = true, t
		if t == t.agent.terminal {
			owned[processes[t.live.pid].parent] = true
		}
	}
	strays := map[procID]int{}
	for pid, p := range processes {
		if by := scatteredBy(p); by != 0 && by == p.parent && byPID[by] != nil {
			if t := byPID[by]; p.zombie && !t.mayEnd() {
				err = errors.Join(err, fmt.Errorf("disturbed: a child of the healthy task %s has ended", t.name))
			}
			continue
		}
		if owned[pid] {
			continue
		}
		if strays[p.procID] = c.strays[p.procID]; c.fair() {
			strays[p.procID]++
		}
		if strays[p.procID] > c.patience {
			err = errors.Join(err, fmt.Errorf("orphan: no task owns the process %v", p))
		}
	}
	c.strays = strays
	return err
}

func (c *checker) converge(a *agent) error {
	if a.asDeclared() {
		a.steady, a.overdue = a.steady+1, 0
		a.dingMayEnd = a.dingMayEnd && !a.settled()
		return nil
	}
	if a.steady = 0; c.fair() {
		a.overdue++
	}
	if a.overdue <= c.patience {
		return nil
	}
	var found []string
	for _, t := range a.tasks() {
		found = append(found, fmt.Sprintf("%s has PID %d (should end: %t)", t.name, t.live.pid, t.doomed))
	}
	return fmt.Errorf("lost task: %s (suspended: %t) is not as declared: %s", a.name, a.suspended, strings.Join(found, ", "))
}
