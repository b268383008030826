//go:build linux

package soak

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// abuse is one thing that the soak does, with its chance in each round.
type abuse struct {
	name   string
	chance float64
	// do returns errNotNow if there is nothing to do it to.
	do func(*soak) error
}

var errNotNow = errors.New("not now")

// The supervisor comes last, so that it dies amid the work that the others have made.
var abuses = []abuse{
	{"mail", 0.8, (*soak).sendMail},
	{"sender kill", 0.05, (*soak).killSender},
	{"sleeper mail", 0.3, (*soak).mailSleeper},
	{"event", 0.15, (*soak).emitEvent},
	{"job", 0.25, (*soak).addJob},
	{"note", 0.1, (*soak).writeToOperator},
	{"inbox", 0.2, (*soak).answerInbox},
	{"task kill", 0.5, (*soak).killTask},
	{"holder kill", 0.15, (*soak).killHolder},
	{"mass kill", 0.01, (*soak).killMany},
	{"crash loop", 0.03, (*soak).crashLoop},
	{"direct save", 0.2, (*soak).saveByHand},
	{"broken save", 0.04, (*soak).saveBroken},
	{"edit command", 0.2, (*soak).editByCommand},
	{"full disk", 0.02, (*soak).fillDisk},
	{"upgrade", 0.01, (*soak).upgrade},
	{"supervisor kill", 0.08, (*soak).killSupervisor},
}

func pick[T any](s *soak, from ...T) T { return from[s.random.IntN(len(from))] }

// victim returns a settled agent, since only then is it known what a blow will cause.
func (s *soak) victim(fits func(*agent) bool) *agent {
	for _, i := range s.random.Perm(len(s.agents)) {
		if a := s.agents[i]; a.settled() && fits(a) {
			return a
		}
	}
	return nil
}

func killable(a *agent) bool { return !a.bystander() && !a.suspended }

func (s *soak) newLetter() *letter {
	to := pick(s, s.agents...)
	if s.random.IntN(3) == 0 {
		to = s.agents[to.number/10*10]
	}
	return s.mail.write(pick(s, s.agents...), to)
}

func (m *letter) args() []string {
	if m.event {
		return []string{"event", "emit", "--id", m.to.name, "--host", host, "--stream", "ci", "--event-id", m.token, "--subject", "soak", "--message", m.token}
	}
	return []string{
		"message", "send", host + "." + m.to.name, "--as", host + "." + m.from.name,
		"--subject", "soak", "-m", m.token, "--idempotency-key", m.token,
	}
}

func (s *soak) sendMail() error { return s.send(s.newLetter()) }

// send repeats a failed send under the same key, as a careful sender would.
func (s *soak) send(m *letter) error {
	err := s.run("st2", m.args()...)
	m.troubled = m.troubled || s.full
	if m.accepted = err == nil; m.accepted || !s.full && !s.broken[m.from] && !s.broken[m.to] {
		return err
	}
	s.after(5, func() error { return s.send(m) })
	return nil
}

func (s *soak) killSender() error { return s.killAndResend(s.newLetter()) }

func (s *soak) killAndResend(m *letter) error {
	m.troubled = true
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(s.random.IntN(20_000))*time.Microsecond)
	defer cancel()
	_ = s.command(ctx, filepath.Join(s.dir, "bin", "st2"), m.args()...).Run()
	return s.send(m)
}

func (s *soak) kill(t *task) {
	s.note("kill %s, PID %d", t.name, t.live.pid)
	t.doom()
	t.live.signal(syscall.SIGKILL)
}

func (s *soak) killTask() error {
	a := s.victim(killable)
	if a == nil {
		return errNotNow
	}
	// Mail that is on its way is the most easily lost.
	err := s.sendSometimes(a)
	s.kill(pick(s, a.terminal, a.ding, a.job))
	return err
}

func (s *soak) sendSometimes(to *agent) error {
	if s.random.IntN(3) > 0 {
		return nil
	}
	return s.send(s.mail.write(pick(s, s.agents...), to))
}

func (s *soak) killHolder() error {
	a := s.victim(killable)
	if a == nil {
		return errNotNow
	}
	err := s.sendSometimes(a)
	holder := s.table.known[s.table.known[a.terminal.live.pid].parent]
	if holder.name != "pty" {
		return errors.New("lost task: the terminal of " + a.name + " has no holder")
	}
	s.note("kill the holder of %s, PID %d", a.name, holder.pid)
	a.terminal.doom()
	holder.signal(syscall.SIGKILL)
	return err
}

func (s *soak) killMany() error {
	for range len(s.agents) / 4 {
		if a := s.victim(killable); a != nil {
			s.kill(pick(s, a.terminal, a.ding, a.job))
		}
	}
	return nil
}

// crashLoop spends a task's budget, so that it waits or is parked.
func (s *soak) crashLoop() error {
	a := s.victim(killable)
	if a == nil {
		return errNotNow
	}
	t := pick(s, a.terminal, a.job)
	poison := poisonFile(s.dir, t.name)
	if err := os.WriteFile(poison, nil, 0o600); err != nil {
		return err
	}
	s.note("poison %s", t.name)
	s.kill(t)
	s.after(5, func() error { return os.Remove(poison) })
	return nil
}

// unpark does what an operator would for an agent in fail mode that stays down.
func (s *soak) unpark() error {
	if !slices.ContainsFunc(s.agents, func(a *agent) bool { return a.number%2 == 1 && a.overdue%10 == 9 }) || !s.fair() {
		return nil
	}
	s.note("unpark")
	return s.try("unpark", "--all", "--host", host)
}

// editable prefers a suspended agent, so that most of the fleet runs.
func (s *soak) editable() *agent {
	if a := s.victim(func(a *agent) bool { return a.suspended && !s.broken[a] }); a != nil && s.random.IntN(2) == 0 {
		return a
	}
	return s.victim(func(a *agent) bool { return !s.broken[a] })
}

func (s *soak) setSuspended(a *agent, suspended bool) {
	if a.suspended == suspended {
		return
	}
	s.note("%s is now suspended: %t", a.name, suspended)
	a.suspended = suspended
	for _, t := range a.tasks() {
		t.doom()
	}
}

func (s *soak) wantsToggle(a *agent) bool {
	return a.suspended || !a.bystander() && s.random.IntN(3) == 0
}

// saveByHand changes the environment, which must restart nothing, and sometimes the desired state.
func (s *soak) saveByHand() error {
	a := s.editable()
	if a == nil || s.full {
		return errNotNow
	}
	if a.revision++; s.wantsToggle(a) {
		s.setSuspended(a, !a.suspended)
	}
	return s.save(a, a.declaration(s.world))
}

// save writes in one of the ways that editors do.
func (s *soak) save(a *agent, text string) error {
	path := s.file(a)
	write := func(to string) error { return os.WriteFile(to, []byte(text), 0o644) }
	switch s.random.IntN(3) {
	case 0:
		return write(path)
	case 1:
		return errors.Join(os.Rename(path, path+"~"), write(path), os.Remove(path+"~"))
	}
	return errors.Join(write(path+".tmp"), os.Rename(path+".tmp", path))
}

// saveBroken leaves half a declaration for a while, which must stop nothing.
func (s *soak) saveBroken() error {
	a := s.editable()
	if a == nil || s.full {
		return errNotNow
	}
	s.note("break the declaration of %s", a.name)
	s.broken[a] = true
	var mend func() error
	mend = func() error {
		if s.full {
			s.after(1, mend)
			return nil
		}
		s.note("mend the declaration of %s", a.name)
		delete(s.broken, a)
		return s.save(a, a.declaration(s.world))
	}
	s.after(1+s.random.IntN(8), mend)
	text := a.declaration(s.world)
	return s.save(a, text[:strings.Index(text, "{")+1+s.random.IntN(len(text)/2)])
}

func (s *soak) editByCommand() error {
	a := s.editable()
	if a == nil || len(s.broken) > 0 {
		return errNotNow
	}
	name := host + "." + a.name
	if !s.wantsToggle(a) {
		return s.try(pick(s, "rename", "describe"), name, pick(s, "Ada", "Grace", "Edsger"))
	}
	args := []string{"agent", "desired-state", name, "suspended", "--reason", "soak"}
	if a.suspended {
		args = []string{"agent", "desired-state", name, "running"}
	}
	err := s.try(args...)
	// On a full disk the command may have failed before or after its change.
	text, readErr := os.ReadFile(s.file(a))
	s.setSuspended(a, bytes.Contains(text, []byte("suspended")))
	return errors.Join(err, readErr)
}

func (s *soak) fillDisk() error {
	if !s.canFill || s.full {
		return errNotNow
	}
	s.note("fill the disk")
	s.after(3+s.random.IntN(12), func() error {
		s.note("free the disk")
		return s.free()
	})
	return s.fill()
}

func (s *soak) upgrade() error {
	s.note("upgrade the binaries")
	return s.install(s.bin)
}

// killSupervisor also draws the limits that the next one must live with.
func (s *soak) killSupervisor() error {
	if s.lastSupervisor || s.supervisor == (procID{}) {
		return errNotNow
	}
	time.Sleep(time.Duration(s.random.IntN(10_000)) * time.Microsecond)
	sig := pick(s, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM)
	s.note("the supervisor gets the signal %q", sig)
	s.after(s.random.IntN(6), func() error {
		if s.canLimit {
			instances, watches := pick(s, 0, 1, 8), pick(s, 16, 1024)
			s.note("allow %d inotify instances and %d watches", instances, watches)
			if err := limitInotify(instances, watches); err != nil {
				return err
			}
		}
		return s.startSupervisor(pick(s, 128, 256, 1024))
	})
	return s.stopSupervisor(sig)
}
