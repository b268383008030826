package ops

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages"
)

func TestALaneReplaysTheHistory(t *testing.T) {
	at := func(minute int64) time.Time { return time.Unix(60*minute, 0) }
	for _, c := range []struct {
		// events is MINUTE KIND[/STATE][@TASK], for a lane from minute 10 to 60.
		events string
		now    fleet.State
		want   string
	}{
		{"", fleet.Idle, "idle 10-60"},
		{"", fleet.Asleep, "asleep 10-60"},
		{"", fleet.Suspended, ""},
		{"1 launched, 5 turn/active, 20 turn/waiting, 25 turn/active, 30 turn/idle", fleet.Idle, "working 10-20, needs-you 20-25, working 25-30, idle 30-60"},
		{"20 launched, 30 exited, 30 fault, 40 launched, 45 exited@side", fleet.Running, "running 20-30, running 40-60, fault"},
		{"20 slept, 21 stopped, 40 launched, 50 slept", fleet.Asleep, "running 10-20, asleep 20-40, running 40-50, asleep 50-60"},
		{"5 fault, 20 launched, 30 turn/active", fleet.Stopped, "running 20-30"},
	} {
		task := &fleet.Task{Task: spec.MainTask, RuntimeID: "main"}
		if c.now.Urgency() == fleet.Well {
			task.Runtime.State = fleet.Alive
		}
		var events []Happening
		for text := range strings.SplitSeq(c.events, ", ") {
			var minute int64
			if _, err := fmt.Sscan(text, &minute, &text); err == nil {
				text, task, _ := strings.Cut(text, "@")
				kind, state, _ := strings.Cut(text, "/")
				e := Happening{Event: messages.Event{Kind: messages.EventKind(kind), State: state, Task: spec.RuntimeID(task)}}
				e.Time.Time = at(minute)
				events = append(events, e)
			}
		}
		lane := replay(&fleet.Agent{State: c.now, Tasks: []*fleet.Task{task}}, events, at(10), at(60))
		var got []string
		for _, s := range lane.Spans {
			got = append(got, fmt.Sprintf("%s %d-%d", s.State, s.From.Unix()/60, s.To.Unix()/60))
		}
		for range lane.Faults {
			got = append(got, "fault")
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%q and now %s: got %q, want %q", c.events, c.now, got, c.want)
		}
	}
}
