package effects

import (
	"cmp"
	"errors"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/messages"
)

// memory is what this process has itself seen of a task's latest generation.
// It proves things that no record can, such as whose a leaderless group is.
type memory struct {
	generation messages.Generation
	// group is an exec task's, or that of a PTY task's child.
	group Group
	// record and session are the evidence last read, by kind.
	record  records.Exec
	session *Session

	// witnessed: it was seen alive. emptied: its group was seen to be gone.
	witnessed, emptied bool
	watched, stopAsked bool
	// scans is how many scans of the processes are too old to show what it has left.
	scans uint64
	// foreign means that it is another catalog's.
	foreign, leavesDaemons bool
	// inTeardown means that this run has recorded its stop along with the fleet's.
	inTeardown bool
	// unreaped means that it is our child, and its status has yet to come.
	unreaped bool
	// cleared means that we removed its record.
	cleared bool
	exit    messages.Exit
}

// noSession is shared by all that is not a PTY task. A Session is never changed in place.
var noSession Session

// recall returns a copy of the task's memory.
func (p *Performer) recall(id spec.RuntimeID) memory {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m := p.tasks[id]; m != nil {
		return *m
	}
	return memory{session: &noSession}
}

// remember changes the memory of a generation, which replaces any earlier one's.
func (p *Performer) remember(gen messages.Generation, change func(*memory)) memory {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.tasks[gen.Task]
	if m == nil || m.generation != gen {
		m = &memory{generation: gen, session: &noSession}
		p.tasks[gen.Task] = m
	}
	change(m)
	return *m
}

// amend is remember for a generation that may have been succeeded meanwhile.
func (p *Performer) amend(gen messages.Generation, change func(*memory)) (memory, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.tasks[gen.Task]
	if m == nil || m.generation != gen {
		return memory{}, false
	}
	change(m)
	return *m, true
}

// exited notes an exit and tells the task.
func (p *Performer) exited(gen messages.Generation, exit messages.Exit) {
	p.amend(gen, func(m *memory) { m.exit, m.watched, m.unreaped = cmp.Or(exit, m.exit), false, false })
	p.Tell(messages.TaskActor(gen.Task), messages.Exited{Generation: gen})
}

func (p *Performer) watch(gen messages.Generation) {
	var already bool
	m, ok := p.amend(gen, func(m *memory) { already, m.watched = m.watched, true })
	terminals := p.current().terminals
	if !ok || already || gen.Kind != spec.Exec && !terminals.Direct() {
		return
	}
	exited := func(exit messages.Exit) {
		p.watches.Add(-1)
		p.exited(gen, exit)
	}
	var err error
	switch n := p.watches.Add(1); {
	case p.MaxWatches > 0 && n > p.MaxWatches:
		err = errors.New("the limit on open files is too low (raise it with ulimit -n)")
	case gen.Kind == spec.Exec:
		err = p.Kernel.Watch(m.group.Leader, func() { exited(messages.Exit{}) })
	default:
		terminals.Watch(*m.session, exited)
	}
	if err != nil {
		p.watches.Add(-1)
		p.Tell(messages.HostActor, messages.WatchDegraded{Source: "the exits of some tasks", Reason: err.Error()})
	}
}
