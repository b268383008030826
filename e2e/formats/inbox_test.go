package formats

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

// A driver that still runs has sealed its requests, so a later st2 must reach the same ID.
func TestInboxItemsOpen(t *testing.T) {
	t.Parallel()
	f := fixture{testkit.NewHome(t), t}
	f.declare("cat", "dev", `command "cat"`)
	const shared = `{"schema":"st2.inbox-item.v1","writtenAtMs":9000000000000,"agent":"d1","address":"dev","host":"desk","since":"2027-01-04T10:00:00Z",`
	f.Write("cat/_inbox/k3m9xa.item", shared+`"id":"k3m9xa","kind":"message","detail":"Grüße","message":"1799056800000-k3m9xa.md"}`)
	f.Write("cat/_inbox/999d7db6e4.item", shared+`"id":"999d7db6e4","kind":"permission","tool":"Bash","detail":"ls",`+
		`"launch":{"boot":"b","pid":2,"start":3,"at":4},"serial":1,"native":true}`)
	f.holds(f.st2("inbox"), "Grüße", "Bash: ls")
}
