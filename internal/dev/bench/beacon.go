//go:build linux

package bench

import (
	"bufio"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/shellword"
)

// beacon is the FIFO on which tasks say that they run. Each keeps it open, so
// its end of file is the death of the last one.
type beacon struct {
	path    string
	reader  *os.File
	keeper  *os.File
	signals chan sighting
	// seen holds every PID that has signalled, and latest each task's newest.
	seen   map[int]bool
	latest map[int]int
}

type sighting struct {
	task, pid int
	at        time.Time
}

// backlog keeps the reader, which stamps the time, from waiting.
const backlog = 1 << 15

func openBeacon(path string) *beacon {
	check(syscall.Mkfifo(path, 0o600))
	b := &beacon{path: path, signals: make(chan sighting, backlog), seen: map[int]bool{}, latest: map[int]int{}}
	b.reader = must(os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0))
	b.keeper = must(os.OpenFile(path, os.O_WRONLY, 0))
	go func() {
		defer close(b.signals)
		for lines := bufio.NewScanner(b.reader); lines.Scan(); {
			s := sighting{at: time.Now()}
			_, _ = fmt.Sscan(lines.Text(), &s.task, &s.pid)
			b.signals <- s
		}
	}()
	return b
}

func (b *beacon) close() {
	_ = b.keeper.Close()
	_ = b.reader.Close()
}

// script starts a task: it signals, and then does the rest, where the shell
// function `signal` signals again.
func (b *beacon) script(task int, rest string) string {
	return fmt.Sprintf("#!/bin/sh\nexec 3>%s\nsignal() { echo %d $$ >&3; }\nsignal\n%s\n", shellword.Quote(b.path), task, rest)
}

// signalled waits for so many signals, and returns the time of the last.
func (l *lab) signalled(count int) (last time.Time) {
	for range count {
		s := receive(l, l.tasks.signals, "a task's signal")
		l.tasks.seen[s.pid], l.tasks.latest[s.task], last = true, s.pid, s.at
	}
	return last
}

// allGone waits for the death of the last task.
func (l *lab) allGone() time.Time {
	check(l.tasks.keeper.Close())
	if s := receive(l, l.tasks.signals, "the tasks to end"); s.pid != 0 {
		l.fail("task %d started once too often", s.task)
	}
	return time.Now()
}
