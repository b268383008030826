//go:build linux

package soak

import (
	"errors"
	"fmt"
	"time"
)

// This file is sleep, schedules and streams, whose mail is in the ledger with the rest.

const (
	// keptSlots is how many of a schedule's messages may be in a mailbox.
	keptSlots = 128
	slotText  = "It is time."
)

// newSleeper is a terminal and its companion, which only st2 ever stops.
func newSleeper(number int) *agent {
	a := &agent{number: number, name: fmt.Sprintf("s%03d", number), sleeps: true}
	a.terminal, a.ding = &task{name: a.name, agent: a}, &task{name: a.name + ".ding", agent: a}
	return a
}

func (a *agent) sleeperDeclaration(w *world) string {
	return fmt.Sprintf("agent %q {\n  id %[1]q\n  host %q\n  sleep-after \"3s\"\n  argv %q %q %q %[1]q %[6]q\n  ding\n}\n",
		a.name, host, w.self, workerArg, w.dir, drowsy)
}

// period is that of a bystander's schedule. The first is fast enough to reach its cap.
func (a *agent) period() time.Duration {
	if a.number == 0 {
		return time.Second
	}
	return 20 * time.Second
}

func (s *soak) mailSleeper() error {
	if len(s.sleepers) == 0 {
		return errNotNow
	}
	return s.send(s.mail.write(pick(s, s.agents...), pick(s, s.sleepers...)))
}

// emitEvent goes to a bystander, since a suspended agent refuses events.
func (s *soak) emitEvent() error {
	if !s.teamwork() {
		return errNotNow
	}
	to := s.agents[pick(s, s.agents...).number/10*10]
	m := s.mail.write(to, to)
	m.event = true
	return s.killAndResend(m)
}

func (c *checker) slotRead(a *agent, slot string, at time.Time) error {
	due, err := time.Parse(time.RFC3339, slot)
	switch {
	case err != nil || due.Unix()%int64(a.period().Seconds()) != 0 || due.After(at):
		return fmt.Errorf("wrong slot: %s read the slot %q at %v", a.name, slot, at)
	case c.slots[a.name+slot]:
		return fmt.Errorf("repeated slot: %s read %s again", a.name, slot)
	}
	c.slots[a.name+slot], a.unscheduled = true, 0
	return nil
}

// checkTeam wants sleepers to sleep, and schedules to go on.
func (c *checker) checkTeam() (err error) {
	if !c.teamwork() || !c.fair() {
		return nil
	}
	for _, a := range c.sleepers {
		if a.overdue++; a.terminal.live == (procID{}) {
			a.overdue = 0
		} else if a.overdue > c.patience+int(10*time.Second/c.tick) {
			err = errors.Join(err, fmt.Errorf("sleepless: %s stays awake with no mail", a.name))
		}
	}
	for _, a := range c.agents {
		if a.unscheduled++; a.bystander() && a.unscheduled > c.patience+int(a.period()/c.tick) {
			err = errors.Join(err, fmt.Errorf("lost slot: the schedule of %s has stopped", a.name))
		}
	}
	return err
}
