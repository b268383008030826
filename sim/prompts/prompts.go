// Package prompts runs the real book of requests and the real store of items
// against a fake harness, disk and person. Every wait must be an item until it
// ends, and no answer may reach another request than the one that was shown.
package prompts

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
)

const steps = 60

var here = scope.Scope{Catalog: "/catalog", Host: "lab"}

// Run simulates one seed and returns the first broken invariant. It writes
// what happens to trace, which may be nil.
func Run(seed uint64, trace io.Writer) error { return newWorld(seed, trace).run() }

// wait is a prompt as the harness knows it. Keys and texts are few, so that they come again.
type wait struct {
	number int
	requests.Request
}

// sighting is an item that the person has read, and the wait that it then stood for.
type sighting struct {
	item messages.Item
	wait *wait
}

type world struct {
	rng   *rand.Rand
	trace io.Writer
	now   time.Time
	disk  *disk.Disk
	// outside is the person's commands and the sync, which meet no faults.
	outside *disk.Process
	store   inbox.Store
	failing bool

	launch    messages.Launch
	book      *requests.Book
	publisher *inbox.Publisher
	waits     []*wait
	opened    int
	seen      []sighting

	// A test sets these, to see the checks fail.
	sameLaunch, deaf bool
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 0)), trace: trace, now: time.Unix(1_790_000_000, 0)}
	w.disk = disk.New(func() time.Time { return w.now })
	w.outside = w.disk.Process("outside")
	_ = fsys.MkdirAll(w.outside, here.Catalog, 0o700, true) // No fault is set yet.
	w.store = inbox.Open(w.bus(w.outside), here)
	w.disk.SetHook(func(s disk.Step) error {
		if w.failing && s.Process != w.outside && w.rng.IntN(3) == 0 {
			return syscall.EIO
		}
		return nil
	})
	return w
}

func (w *world) bus(p *disk.Process) bus.Bus {
	return bus.Bus{FS: p, Now: func() time.Time { return w.now }}
}

func (w *world) say(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, format+"\n", args...)
	}
}

func (w *world) run() error {
	w.relaunch()
	for range steps {
		w.now, w.failing = w.now.Add(time.Duration(w.rng.IntN(200))*time.Second), w.rng.IntN(5) == 0
		if err := w.step(); err != nil {
			return err
		}
		if _, err := w.publisher.Publish(w.book.Items()); err != nil {
			continue // The driver's next tick tries again.
		}
		if err := w.look(); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) step() error {
	key := requests.Key(fmt.Sprint("key", w.rng.IntN(3)))
	switch n := w.rng.IntN(20); {
	case n < 7:
		w.open(key)
	case n < 10:
		w.say("%s is answered in the terminal", key)
		if w.end(key); !w.deaf {
			w.book.End(key)
		}
	case n < 11:
		w.say("the turn ends")
		w.waits = nil
		w.book.EndAll()
	case n < 13:
		w.relaunch()
	case len(w.seen) > 0:
		return w.answer(w.seen[len(w.seen)-1-w.rng.IntN(min(len(w.seen), 8))])
	}
	return nil
}

// relaunch kills the driver, which clears nothing away. Its successor may get the same PID.
func (w *world) relaunch() {
	w.say("the harness is launched")
	if w.waits = nil; !w.sameLaunch {
		w.launch = messages.Launch{PID: 100 + w.rng.IntN(2), Start: w.launch.Start + 1}
	}
	w.book = requests.NewBook(messages.Item{Agent: "dev", Address: "dev", Host: here.Host, Task: "dev", Launch: w.launch})
	w.publisher = inbox.Open(w.bus(w.disk.Process("driver")), here).Publisher("dev")
}

func (w *world) find(match func(*wait) bool) *wait {
	if i := slices.IndexFunc(w.waits, match); i >= 0 {
		return w.waits[i]
	}
	return nil
}

func (w *world) end(key requests.Key) {
	w.waits = slices.DeleteFunc(w.waits, func(o *wait) bool { return o.Key == key })
}

func (w *world) open(key requests.Key) {
	r := requests.Request{Key: key, Kind: messages.PermissionItem, Detail: fmt.Sprint(key, " runs ", w.rng.IntN(2)), Native: w.rng.IntN(6) > 0}
	if w.find(func(o *wait) bool { return o.Request == r }) == nil {
		w.end(key)
		w.opened++
		w.waits = append(w.waits, &wait{w.opened, r})
		w.say("wait %d opens: %s", w.opened, r.Detail)
	}
	w.book.Open(w.now, r)
	w.book.Waits(w.now, r.Kind)
}

func (w *world) look() error {
	items, err := w.store.List(func(l messages.Launch) bool { return l == w.launch })
	if err != nil || len(items) != len(w.waits) {
		return fmt.Errorf("the inbox has %d items for %d waits (%v)", len(items), len(w.waits), err) //nolint:errorlint // It may be nil.
	}
	for _, o := range w.waits {
		i := slices.IndexFunc(items, func(i messages.Item) bool { return i.Detail == o.Detail })
		if i < 0 {
			return fmt.Errorf("the inbox has no item for wait %d", o.number)
		}
		w.seen = append(w.seen, sighting{items[i], o})
	}
	return nil
}

func (w *world) answer(s sighting) error {
	forged := w.rng.IntN(8) == 0
	if forged {
		s.item.Detail = "something harmless"
	}
	taken, err := w.book.Take(messages.Answer{Seal: s.item.Seal(), Decision: messages.Approve})
	w.say("wait %d is approved (forged: %t): %v", s.wait.number, forged, err)
	due := slices.Contains(w.waits, s.wait) && s.wait.Native && !forged
	switch {
	case err != nil && due:
		return fmt.Errorf("the answer to wait %d is refused: %w", s.wait.number, err)
	case err != nil:
		return nil
	case !due || taken.Key != s.wait.Key:
		return fmt.Errorf("the answer to wait %d reached another request: %s", s.wait.number, taken.Detail)
	}
	w.end(taken.Key)
	return nil
}
