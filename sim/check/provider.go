package check

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/fact"
)

// OneTries is the promise about rate limits and outages.
const OneTries Invariant = "a limit is tried by one agent, after its reset, until all are through"

// tries is what the provider has seen.
type tries struct {
	latest map[spec.AgentID]try
	// through is the last answer, and nudged the last try that a run asked for.
	through, nudged stamp
	by              *run
}

type try struct {
	fact.Provided
	at time.Duration
}

func (c *Checker) noteProvider(heard fact.Fact) {
	f, ok := heard.(fact.Provided)
	if !ok {
		return
	}
	t, now := &c.tries, c.Now()
	if f.Stage == fact.Nudged {
		c.judgeTry(f.Agent)
		t.nudged, t.by = c.stamp(), c.run
		return
	}
	if t.latest == nil {
		t.latest = map[spec.AgentID]try{}
	}
	if t.latest[f.Agent] = (try{f, now}); f.Stage == fact.Through || f.Stage == fact.Scripted {
		t.through = c.stamp()
	}
}

func (c *Checker) judgeTry(id spec.AgentID) {
	t, now := &c.tries, c.Now()
	// A hint can be lost, and then only the next audit brings the news.
	last, known := t.latest[id], now-c.Audit-2*c.slack()
	switch {
	case c.upsetAt.since(known) || c.steppedAt.set || last.at > known && last.Stage != fact.Refused:
	case last.Stage == fact.LoggedOut:
		c.Fail(OneTries, "%s is logged out, and is told to try again", id)
	case last.Stage == fact.Refused && last.at < known && now < last.at+last.Left-time.Second && c.ranThroughout(spec.RuntimeID(id), last.at):
		c.Fail(OneTries, "%s tries %s before its reset", id, last.at+last.Left-now)
	case t.by == c.run && t.nudged.since(now-time.Second):
		c.Fail(OneTries, "%s tries within a second of another", id)
	}
	for _, other := range sortedKeys(t.latest) {
		if o := t.latest[other]; other != id && o.Stage == fact.Trying && t.by == c.run && !t.through.since(min(known, last.at)) && !c.upsetAt.since(known) &&
			o.at > c.run.began && c.ranThroughout(spec.RuntimeID(other), o.at) {
			c.Fail(OneTries, "%s tries while %s does, and nobody has got through", id, other)
		}
	}
}

// ExpectThrough checks that nobody still waits, long after the provider has come back.
func (c *Checker) ExpectThrough(waiting []spec.AgentID) {
	for _, id := range waiting {
		if a := c.files.agents[id]; a != nil && a.State == spec.Running && a.Host == c.Host {
			c.Fail(OneTries, "%s still waits for a provider that answers", id)
		}
	}
}
