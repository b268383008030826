package fleet

import (
	"context"
	"time"

	"github.com/st2/st2/messages"
)

// asleep reports a task that is stopped for being idle, and that nothing has called.
func (t *Task) asleep() bool {
	switch t.Standing.Verdict {
	case messages.NoPlace, messages.Queued, messages.Waiting, messages.Refused, messages.LaunchFailed:
		return false
	}
	return t.Seen.Sleep == messages.Sleeping
}

// Wakeful says what keeps a live agent with sleep-after from sleeping. If
// nothing does, it says for how long the agent has been idle.
func (s *Snapshot) Wakeful(t *Task) (why string, idle time.Duration) {
	if !t.Target.Sleeps() {
		return "st2 would not launch it again (keep, adopt-only)", 0
	}
	r := newReading(s.Scope, Query{Catalog: s.Catalog})
	r.openReader(s.PTYRoot)
	seen := r.look([]messages.Target{t.Target}).Targets[0]
	if seen.Life != messages.Alive {
		return "it cannot be examined", 0
	}
	at := messages.Subject{Sighting: messages.Sighting{Target: t.Target, Life: seen.Life, Generation: seen.Generation}, Main: seen.Generation}
	rest := r.reader.Do(context.Background(), messages.LookAtRest{At: []messages.Subject{at}}).(messages.RestSeen).Rest[0]
	return rest.WhyAwake(), max(rest.Idle(), 0)
}
