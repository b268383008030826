package history

import (
	"testing"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
)

func TestEventsExpireAfterATornLineOrMonthsOff(t *testing.T) {
	for _, torn := range []string{"", `{"t`} {
		now := time.Date(2030, time.May, 1, 0, 0, 0, 0, time.UTC)
		clock := func() time.Time { return now }
		d := disk.New(clock)
		l := Open(bus.Bus{FS: d.Process("writer"), Now: clock}, scope.Scope{Catalog: "/c", State: "/s"})
		if err := fsys.MkdirAll(l.fs, l.dir, 0o700, false); err != nil {
			t.Fatal(err)
		}
		if _, err := l.fs.Append(l.Current(), []byte(torn)); err != nil {
			t.Fatal(err)
		}
		l.Add(messages.Event{Kind: messages.MailEvent})
		now = now.Add(2 * MaxAge)
		l.Prune()
		for _, f := range d.Files() {
			if len(f.Data) > 0 {
				t.Errorf("after %q, %s stays", torn, f.Path)
			}
		}
	}
}
