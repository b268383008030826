package bus

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/disk"
)

// streamDisk is a fake disk with the folders of two boxes.
type streamDisk struct {
	*disk.Disk
	t     *testing.T
	names uint64
}

func newStreamDisk(t *testing.T) *streamDisk {
	d := &streamDisk{Disk: disk.New(time.Now), t: t}
	d.ok(errors.Join(fsys.MkdirAll(d.Process("setup"), "/old", 0o700, true), fsys.MkdirAll(d.Process("setup"), "/new", 0o700, true)))
	return d
}

func (d *streamDisk) ok(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *streamDisk) box(dir string) Box {
	return Bus{FS: d.Process("writer"), Now: time.Now, Random: func() uint64 { d.names++; return d.names }}.Agent(dir)
}

func (d *streamDisk) expect(dir string, unread, archived int) {
	d.t.Helper()
	inbox, inboxErr := d.box(dir).Names(Inbox)
	archive, err := d.box(dir).Names(Archive)
	if d.ok(errors.Join(inboxErr, err)); len(inbox) != unread || len(archive) != archived {
		d.t.Fatalf("%s has unread %v and archived %v, want %d and %d", dir, inbox, archive, unread, archived)
	}
}

func ciEvent(id int) Message {
	return Message{Event: Event{Stream: "ci", ID: fmt.Sprint(id), Key: "main"}, Body: "red"}
}

func TestAnEmitThatDiesAtAnyStepIsFinishedByItsRepeat(t *testing.T) {
	for _, powerCut := range []bool{false, true} {
		for last, died := 0, true; died; last++ {
			d, steps := newStreamDisk(t), 0
			_, err := d.box("/old").Emit(fsys.NoWait(), ciEvent(1), true)
			d.ok(err)
			d.SetHook(func(disk.Step) error {
				if steps++; steps == last+1 {
					return disk.ErrKilled
				}
				return nil
			})
			_, _ = d.box("/old").Emit(fsys.NoWait(), ciEvent(2), true)
			died = steps > last
			d.SetHook(func(disk.Step) error { return nil })
			if powerCut {
				d.PowerCut(func() bool { steps++; return steps%2 == 0 })
			}
			_, err = d.box("/old").Emit(fsys.NoWait(), ciEvent(2), true)
			d.ok(err)
			d.expect("/old", 1, 1)
		}
	}
}

func TestAStreamRemembersItsLast128IDs(t *testing.T) {
	d := newStreamDisk(t)
	box := d.box("/old")
	isNew := func(id int) bool {
		e, err := box.Emit(fsys.NoWait(), ciEvent(id), false)
		d.ok(err)
		return e.New
	}
	for id := range 129 {
		isNew(id)
	}
	if isNew(1) || !isNew(0) {
		t.Error("the stream does not remember exactly its last 128 IDs")
	}
}

func TestAMoveToAnotherHostAndZoneRepeatsNoSlot(t *testing.T) {
	d := newStreamDisk(t)
	nine, err := spec.ParseCron("0 9 * * *")
	d.ok(err)
	daily := messages.Scheduled{Name: "daily", Agent: &spec.Agent{Streams: []spec.Stream{{Name: "daily", Schedule: &spec.Schedule{Cron: nine, Text: "x"}}}}}
	look := func(dir string, day, hour, zone int) {
		now := time.Date(2030, time.May, day, hour, 0, 0, 0, time.FixedZone("", zone*3600))
		cursor, err := d.box(dir).Cursor(daily.Name)
		d.ok(err)
		slot, cursor, _ := cursor.Advance(daily.Schedule(), now, now)
		_, err = d.box(dir).MoveCursor(fsys.NoWait(), messages.CursorMove{Scheduled: daily, Slot: slot, Cursor: cursor})
		d.ok(err)
	}
	look("/old", 1, 8, 1)
	look("/old", 1, 9, 1)
	d.expect("/old", 1, 0)

	sent, err := d.box("/old").Belongings()
	d.ok(err)
	_, err = d.box("/new").Gather(d.box("/old"), 0)
	d.ok(err)
	if has, err := d.box("/new").Belongings(); sent.Streams == 0 || has.Streams < sent.Streams || err != nil {
		t.Fatalf("the new box has %+v of %+v: %v", has, sent, err)
	}
	look("/new", 1, 9, -5)
	d.expect("/new", 1, 0)
	look("/new", 2, 10, -5)
	d.expect("/new", 1, 1)
}

func TestAClockSetBackPastWhatAStreamRemembersRepeatsNoSlot(t *testing.T) {
	d := newStreamDisk(t)
	each, err := spec.ParseCron("* * * * *")
	d.ok(err)
	tick := messages.Scheduled{Name: "tick", Agent: &spec.Agent{Streams: []spec.Stream{{Name: "tick", Schedule: &spec.Schedule{Cron: each, Text: "x"}}}}}
	sentUntil := func(last int) (sent int) {
		for minute := range last + 1 {
			now := time.Date(2030, time.May, 1, 0, minute, 0, 0, time.UTC)
			cursor, err := d.box("/old").Cursor(tick.Name)
			d.ok(err)
			slot, cursor, _ := cursor.Advance(tick.Schedule(), now, now)
			emitted, err := d.box("/old").MoveCursor(fsys.NoWait(), messages.CursorMove{Scheduled: tick, Slot: slot, Cursor: cursor})
			if d.ok(err); emitted.New {
				sent++
			}
		}
		return sent
	}
	if first, again := sentUntil(140), sentUntil(141); first != 140 || again != 1 {
		t.Errorf("it sent %d slots, and %d more after the clock went back; want 140 and 1", first, again)
	}
}
