package bus

import (
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// tick sends and announces the slots of a schedule of one second.
func (d *streamDisk) tick(dir string, from, to int64) {
	d.t.Helper()
	s := messages.Scheduled{Name: "tick", Agent: &spec.Agent{Streams: []spec.Stream{{Name: "tick", Schedule: &spec.Schedule{Every: time.Second, Text: "x"}}}}}
	for second := from; second < to; second++ {
		sent, err := d.box(dir).MoveCursor(fsys.NoWait(), messages.CursorMove{Scheduled: s, Slot: time.Unix(1_900_000_000+second, 0)})
		d.ok(err)
		d.ok(d.box(dir).WriteReceipt(sent.Name, "ding", "typed"))
	}
}

func TestAScheduleKeepsItsLast128MessagesAndDeletesNoOther(t *testing.T) {
	d := newStreamDisk(t)
	box := d.box("/old")
	for id := range 200 {
		event := ciEvent(id)
		event.Event.Stream = "tick" // It was a stream before it became a schedule.
		_, err := box.Emit(fsys.NoWait(), event, true)
		d.ok(err)
	}
	d.tick("/old", 0, 300)
	d.expect("/old", 1+1, 199+127)
	if receipts, err := box.names(box.path("receipts"), ".json"); len(receipts) != 128 || err != nil {
		t.Errorf("%d receipts stay: %v", len(receipts), err)
	}
}

func TestForgottenSlotsAreNeitherGatheredNorCountedInAMove(t *testing.T) {
	d := newStreamDisk(t)
	d.tick("/old", 0, 200)
	_, err := d.box("/new").Gather(d.box("/old"), 0)
	d.ok(err)
	d.tick("/new", 200, 400)
	if copied, err := d.box("/new").Gather(d.box("/old"), 0); copied != 0 || err != nil {
		t.Errorf("%d files come back: %v", copied, err)
	}
	// As when a sync has brought the new files, and is yet to delete the old.
	_, err = d.box("/old").Gather(d.box("/new"), 0)
	d.ok(err)
	if has, err := d.box("/old").Belongings(); has.Archived != 127 || has.Receipts != 128 || err != nil {
		t.Errorf("the box counts %+v: %v", has, err)
	}
}
