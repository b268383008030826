package bus

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyOldTemporariesOfTheBusAreDropped(t *testing.T) {
	d := newStreamDisk(t)
	box := d.box("/old")
	d.ok(box.makeFolder(box.path("receipts")))
	mine := []string{"/old/.tmp-notes"}
	litter := []string{"/old/.status.tmp-1", box.path(".status.tmp-2"), box.path("receipts", ".message.tmp-3")}
	for _, path := range slices.Concat(mine, litter) {
		d.ok(box.bus.FS.Create(path, nil, 0o600))
	}
	if box.DropAbandoned(); len(d.Files()) != 4 {
		t.Errorf("a young file is gone from %v", d.Files())
	}
	box.bus.Now = func() time.Time { return time.Now().Add(2 * time.Hour) }
	if box.DropAbandoned(); len(d.Files()) != 1 || d.Files()[0].Path != mine[0] {
		t.Errorf("%v stay", d.Files())
	}
}
