package delivery

import (
	"errors"
	"math"
	"os"
	ossignal "os/signal"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/fsys"
)

// lookout has the kernel say when a courier should look again: when its inbox
// changes, and when the wall clock jumps. It uses F_NOTIFY, since a user has
// only 128 inotify instances.
type lookout struct {
	// changed gets a signal for any folder that this process watches.
	changed chan os.Signal
	events  folderEvents
	folders []int
	// clock is nil if jumps cannot be heard of.
	clock  *os.File
	reader sync.WaitGroup
}

func newLookout(events folderEvents, jumped func()) *lookout {
	l := &lookout{changed: make(chan os.Signal, 1), events: events, clock: openClock()}
	ossignal.Notify(l.changed, unix.SIGIO)
	l.reader.Go(func() {
		for {
			if _, err := l.clock.Read(make([]byte, 8)); !errors.Is(err, unix.ECANCELED) {
				return
			}
			jumped()
		}
	})
	return l
}

// openClock returns a timer that is never due. Setting the clock cancels it, and so does the end of a laptop's sleep.
func openClock() *os.File {
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	never := unix.ItimerSpec{Value: unix.NsecToTimespec(math.MaxInt64)}
	if unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME|unix.TFD_TIMER_CANCEL_ON_SET, &never, nil) != nil {
		_ = unix.Close(fd)
		return nil
	}
	return os.NewFile(uintptr(fd), "clock")
}

// watch reports whether the next change of inbox will be signalled. A folder
// says nothing of its own removal, so each one from root down is watched. The
// last that exists tells of the next one's creation.
func (l *lookout) watch(root, inbox string) bool {
	l.forget()
	below, err := filepath.Rel(root, inbox)
	if err != nil || !filepath.IsLocal(below) || l.clock == nil || l.add(root+"/.") != nil {
		return false
	}
	dir := root
	for name := range strings.SplitSeq(below, "/") {
		dir = filepath.Join(dir, name)
		if err := l.add(dir); err != nil {
			return errors.Is(err, unix.ENOENT)
		}
	}
	return true
}

// add refuses a link, whose target can be replaced unseen.
func (l *lookout) add(dir string) error {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	l.folders = append(l.folders, fd)
	if !fsys.ReportsEveryChange(dir) {
		return errors.ErrUnsupported
	}
	// Otherwise the signal is for this thread, which may end.
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETOWN, os.Getpid()); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_NOTIFY, int(l.events))
	}
	return err
}

func (l *lookout) forget() {
	for _, fd := range l.folders {
		_ = unix.Close(fd)
	}
	l.folders = l.folders[:0]
}

func (l *lookout) close() {
	l.forget()
	ossignal.Stop(l.changed)
	_ = l.clock.Close()
	l.reader.Wait()
}
