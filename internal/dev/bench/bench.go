//go:build linux

// Package bench times the built binaries from outside, beside their peers. It
// makes its process the parent of all orphans, so it needs one to itself.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

// Options choose what to measure.
type Options struct {
	// Bin holds st2 and pty, and Dir gets the temporary folders.
	Bin, Dir string
	// Groups are among GroupNames, and Peers among PeerNames.
	Groups, Peers []string
	// Sizes are the fleets that st2 runs, and PeerSizes those that peers run too.
	Sizes, PeerSizes []int
	// Quick takes few, short samples: enough to see that everything runs.
	Quick    bool
	Progress io.Writer
}

type group struct {
	name string
	// sized groups run once for each size.
	sized   bool
	measure func(s *session, agents int)
}

var groups = []group{
	{"fleet", true, measureFleet},
	{"shapes", true, measureShapes},
	{"terminals", false, measureTerminals},
	{"delivery", false, measureDelivery},
	{"idle", false, measureIdle},
	{"sleep", true, measureSleep},
	{"mail", true, measureMail},
	{"catalog", true, measureCatalog},
	{"commands", false, measureCommands},
	{"history", false, measureHistory},
	{"inbox", false, measureInbox},
	{"jobs", false, measureJobs},
	{"scale", false, measureScale},
	{"hosts", false, measureHosts},
	{"web", true, measureWeb},
	{"render", false, measureRender},
	{"sim", false, measureSim},
}

// GroupNames lists the groups in the order in which they run.
func GroupNames() []string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	return names
}

// session is one run of the benchmark.
type session struct {
	Options
	ctx context.Context
	// root holds the labs until the end: on some filesystems, deleting many
	// files slows the making of the next contender's.
	root     string
	children *children
	report   *Report
	failures []error
}

// Run measures, and leaves no process or file behind. The report holds what
// was measured even if some of it failed or ctx ended.
func Run(ctx context.Context, o Options) (*Report, error) {
	if err := errors.Join(among("group", o.Groups, GroupNames()), among("peer", o.Peers, PeerNames())); err != nil {
		return nil, err
	}
	children, err := adoptOrphans()
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp(o.Dir, "st2b")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder to work in: %w", err)
	}
	defer os.RemoveAll(root)
	s := &session{Options: o, ctx: ctx, root: root, children: children, report: &Report{}}
	for _, g := range groups {
		if !slices.Contains(o.Groups, g.name) {
			continue
		}
		s.report.group = g.name
		if !g.sized {
			g.measure(s, 0)
			continue
		}
		for _, agents := range slices.Sorted(slices.Values(o.Sizes)) {
			g.measure(s, agents)
		}
	}
	return s.report, errors.Join(append(s.failures, context.Cause(ctx))...)
}

func among(kind string, chosen, known []string) error {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("cannot find the %s %q: choose among %v", kind, name, known)
		}
	}
	return nil
}

// experiment runs do in a new lab, and reports whether it came to its end.
func (s *session) experiment(name string, do func(l *lab)) (ok bool) {
	if s.ctx.Err() != nil {
		return false
	}
	began, l := time.Now(), &lab{session: s}
	defer func() {
		l.close()
		switch cause := recover().(type) {
		case nil:
			fmt.Fprintf(s.Progress, "%s: %s took %.1f s\n", s.report.group, name, time.Since(began).Seconds())
		case abort:
			if s.ctx.Err() == nil {
				s.failures = append(s.failures, fmt.Errorf("cannot measure %s: %s: %w", s.report.group, name, cause.error))
			}
		default:
			panic(cause)
		}
	}()
	l.open()
	do(l)
	return true
}

// pick returns the full amount, or the small one in a quick run.
func pick[T any](s *session, full, quick T) T {
	if s.Quick {
		return quick
	}
	return full
}
