//go:build linux

package soak

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// soak is one run. It abuses and checks in turn on one goroutine, so the
// checker always knows what has been done.
type soak struct {
	checker
	random *rand.Rand
	round  int
	agenda map[int][]func() error
	broken map[*agent]bool
	done   map[string]int
	growth growth
	// lastSupervisor is set for the second half, in which one supervisor grows old.
	lastSupervisor bool
}

// lastDescriptors leaves room for a leak to show.
const lastDescriptors = 512

func run(ctx context.Context, o options) error {
	s, err := newSoak(o)
	if err != nil {
		return err
	}
	fmt.Printf("soak: %d tasks for %v, seed %d, in %s\n", 3*o.agents, o.duration, o.seed, o.dir)
	for _, stage := range []func(context.Context) error{s.boot, s.storm, s.calm, s.shutDown} {
		if err := stage(ctx); err != nil {
			s.note("FAIL: %v", err)
			s.keepEvidence()
			return err
		}
	}
	lines, err := s.growth.judge()
	fmt.Println(strings.Join(lines, "\n"))
	if err == nil {
		fmt.Println("PASS:", s.summary())
	}
	return err
}

func newSoak(o options) (*soak, error) {
	w, err := newWorld(o)
	if err != nil {
		return nil, err
	}
	journal, err := os.Create(filepath.Join(o.dir, "journal"))
	if err != nil {
		return nil, err
	}
	s := &soak{
		checker: checker{
			world: w, tasks: map[string]*task{}, table: procTable{root: os.Getppid()},
			journal: journalReader{lines: bufio.NewReader(journal)},
			mail:    ledger{letters: map[string]*letter{}, notices: map[string]bool{}},
			slots:   map[string]bool{}, operator: operator{jobs: map[string]*job{}, notes: map[string]*note{}},
		},
		random: rand.New(rand.NewPCG(o.seed, 0)),
		agenda: map[int][]func() error{}, broken: map[*agent]bool{}, done: map[string]int{}, growth: growth{},
	}
	for number := range o.agents {
		a := newAgent(number)
		s.agents = append(s.agents, a)
		for _, t := range a.tasks() {
			s.tasks[t.name] = t
		}
		if err := errors.Join(os.MkdirAll(w.folder(a), 0o755), os.WriteFile(w.file(a), []byte(a.declaration(w)), 0o644)); err != nil {
			return nil, err
		}
	}
	for number := 0; w.teamwork() && number <= o.agents/20; number++ {
		a := newSleeper(number)
		s.sleepers, s.tasks[a.terminal.name], s.tasks[a.ding.name] = append(s.sleepers, a), a.terminal, a.ding
		if err := errors.Join(os.MkdirAll(w.folder(a), 0o755), os.WriteFile(w.file(a), []byte(a.sleeperDeclaration(w)), 0o644)); err != nil {
			return nil, err
		}
	}
	return s, w.install(cmp.Or(o.first, o.bin))
}

// after does something some rounds later than the next one.
func (s *soak) after(rounds int, do func() error) {
	due := s.round + 1 + rounds
	s.agenda[due] = append(s.agenda[due], do)
}

// until plays rounds. It sleeps between them and does not catch up, so it yields to a busy machine.
func (s *soak) until(ctx context.Context, finished func() (bool, error)) error {
	for {
		time.Sleep(s.tick)
		s.round++
		errs := []error{ctx.Err(), s.check()}
		for _, do := range s.agenda[s.round] {
			errs = append(errs, do())
		}
		delete(s.agenda, s.round)
		if err := errors.Join(append(errs, s.unpark())...); err != nil {
			return err
		}
		if done, err := finished(); done || err != nil {
			return err
		}
	}
}

func (s *soak) allSettled() (bool, error) {
	return !slices.ContainsFunc(s.agents, func(a *agent) bool { return !a.settled() }), nil
}

func (s *soak) boot(ctx context.Context) error {
	if err := s.startSupervisor(lastDescriptors); err != nil {
		return err
	}
	if err := s.until(ctx, s.allSettled); err != nil {
		return err
	}
	if s.teamwork() {
		var err error
		if s.page, err = s.openPage(ctx); err != nil {
			return err
		}
	}
	return s.commit(s.sabotage)
}

func (s *soak) storm(ctx context.Context) error {
	if s.duration == 0 {
		return nil
	}
	start := time.Now()
	return s.until(ctx, func() (bool, error) {
		if s.round%60 == 0 {
			fmt.Printf("%v: %s\n", time.Since(start).Round(time.Second), s.summary())
		}
		if s.lastSupervisor {
			s.growth.sample(&s.checker)
		}
		if err := s.abuse(); err != nil {
			return false, err
		}
		if !s.lastSupervisor && s.fair() && time.Since(start) > s.duration/2 {
			return false, s.startLastSupervisor()
		}
		return time.Since(start) > s.duration, nil
	})
}

func (s *soak) abuse() error {
	if s.full {
		if err := s.fill(); err != nil {
			return err
		}
	}
	for _, a := range abuses {
		if s.random.Float64() >= a.chance {
			continue
		}
		switch err := a.do(s); {
		case err == nil:
			s.done[a.name]++
		case !errors.Is(err, errNotNow):
			return fmt.Errorf("%s: %w", a.name, err)
		}
	}
	return nil
}

func (s *soak) startLastSupervisor() error {
	s.lastSupervisor = true
	err := errors.Join(s.upgrade(), s.stopSupervisor(syscall.SIGTERM))
	if s.canLimit {
		err = errors.Join(err, limitInotify(8, 1024))
	}
	return errors.Join(err, s.startSupervisor(lastDescriptors))
}

// calm ends the abuse and demands a whole fleet with no unread mail and no stray process.
func (s *soak) calm(ctx context.Context) error {
	s.note("calm")
	waited := 0
	return s.until(ctx, func() (bool, error) {
		if len(s.agenda) > 0 {
			return false, nil
		}
		for _, a := range s.agents {
			if a.suspended && a.settled() {
				s.setSuspended(a, false)
				if err := s.save(a, a.declaration(s.world)); err != nil {
					return false, err
				}
			}
		}
		if settled, _ := s.allSettled(); !settled {
			return false, nil
		}
		unread, err := s.audit()
		if waited++; err == nil && unread > 0 && waited > s.patience {
			err = fmt.Errorf("lost message: %d are unread at the end", unread)
		}
		open, failure := s.openWork()
		if err = cmp.Or(err, failure); err == nil && open > 0 && waited > s.patience {
			err = fmt.Errorf("lost job: %d jobs or notes are open at the end", open)
		}
		return unread+open+len(s.strays) == 0, err
	})
}

// shutDown demands that st2 can account for every task, and then leaves nothing behind.
func (s *soak) shutDown(ctx context.Context) error {
	if err := errors.Join(s.checkHistory(), s.run("st2", "tasks", "--host", host)); err != nil {
		return err
	}
	if s.page != nil {
		s.page.close()
		s.page = nil
	}
	for _, a := range s.agents {
		s.setSuspended(a, true)
	}
	if err := s.run("st2", "down", "--host", host); err != nil {
		return err
	}
	s.supervisor = procID{}
	waited := 0
	err := s.until(ctx, func() (bool, error) {
		delete(s.table.known, os.Getpid())
		if waited++; waited > s.patience {
			return false, fmt.Errorf("orphan: st2 down left %v", s.table.known)
		}
		return len(s.table.known) == 0, nil
	})
	log, readErr := os.ReadFile(s.log.Name())
	if bytes.Contains(log, []byte("panic")) {
		return errors.New("the supervisor's log tells of a panic")
	}
	return errors.Join(err, readErr)
}

func (s *soak) summary() string {
	parts := []string{fmt.Sprintf("launch %d, message %d, notice %d, slot %d", s.launches, len(s.mail.letters), len(s.mail.notices), len(s.slots))}
	for _, name := range slices.Sorted(maps.Keys(s.done)) {
		parts = append(parts, fmt.Sprint(name, " ", s.done[name]))
	}
	return strings.Join(parts, ", ")
}
