package view

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

// History prints one line for each event.
func History(out io.Writer, events []ops.Happening) {
	now, when, who := time.Now(), 0, 0
	for _, e := range events {
		when, who = max(when, len(human.Time(e.Time.Time, now))), max(who, len(eventSubject(e)))
	}
	for _, e := range events {
		fmt.Fprintf(out, "%-*s  %-8s  %-*s  %s\n", when, human.Time(e.Time.Time, now), bus.OneLine(string(e.Kind)), who, eventSubject(e), bus.OneLine(e.Summary))
	}
}

func eventSubject(e ops.Happening) string {
	return bus.OneLine(cmp.Or(string(e.Address), string(e.Agent), "-"))
}
