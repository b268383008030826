package check

import (
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// longestCommand is more than a command needs for each agent that it waits for.
const longestCommand = 45 * time.Second

// run is one supervisor's life.
type run struct {
	command fact.Command
	began   time.Duration
	// hindered means that a step has failed for another reason than a full disk.
	hindered bool
	// view is the catalog as it was when the latest pass read it, at viewedAt.
	view        catalog
	viewedAt    time.Duration
	sharesFiles bool
	inPass      bool
	passWork    int
	// busy counts each task's lifecycle effects in flight.
	busy    map[spec.RuntimeID]int
	budgets map[spec.RuntimeID]*budget
	// replacing holds the requests that have no answer yet.
	replacing []messages.Replace
	booting   []*generation
	stream    stream
	// unseen holds the exits that it has heard of and not looked into; woken, the oldest such edit.
	unseen []unseenExit
	woken  stamp
}

func (c *Checker) noteRun(f fact.Fact) {
	r := c.run
	switch f := f.(type) {
	case fact.Began:
		c.run = &run{command: f.Command, began: c.Now(), busy: map[spec.RuntimeID]int{}, budgets: map[spec.RuntimeID]*budget{}}
	case fact.Ended:
		c.ended(f)
	case fact.Failed:
		if r != nil && !f.DiskFull {
			r.hindered = true
		}
	case fact.Asked:
		c.asked(f)
	case fact.Performed:
		if _, opens := f.Effect.(messages.OpenPass); opens {
			r.view, r.viewedAt, r.sharesFiles = c.files, c.Now(), true
		}
	case fact.Answered:
		c.count(fact.Asked(f), -1)
	case fact.Heard:
		c.heard(f)
	case fact.Panicked:
		r.panicked(f.Actor)
	case fact.ReplaceAsked:
		r.replacing = append(r.replacing, f.Replace)
	case fact.ReplaceAnswered:
		r.replacing = slices.DeleteFunc(r.replacing, func(asked messages.Replace) bool { return asked == f.Request })
	}
}

func (c *Checker) asked(f fact.Asked) {
	r := c.run
	switch f.Effect.(type) {
	case messages.OpenPass:
		if r.inPass {
			c.Fail(OnePass, "a pass opens inside another")
		}
		r.inPass = true
	case messages.ClosePass:
		if r.passWork > 0 {
			c.Fail(OnePass, "a pass closes with %d of its effects in flight", r.passWork)
		}
		r.inPass = false
	case messages.PassWork:
		if !r.inPass {
			c.Fail(OnePass, "%s asks for %s outside a pass", f.From, fact.NameOf(f.Effect))
		}
	}
	c.count(f, 1)
}

func (c *Checker) count(f fact.Asked, n int) {
	if _, holds := f.Effect.(messages.PassWork); !holds {
		return
	}
	c.run.passWork += n
	if id := spec.RuntimeID(f.From.Name); f.From.Role == messages.TaskRole {
		if c.run.busy[id] += n; c.run.busy[id] > 1 {
			c.Fail(OnePass, "%s has two effects in flight", id)
		}
	}
}

func (c *Checker) heard(f fact.Heard) {
	r := c.run
	switch m := f.Message.(type) {
	case messages.Panicked:
		if m.Reason != c.PlantedPanic {
			c.Fail(NoBug, "%s panicked: %s", m.Actor, m.Reason)
		}
	case messages.Begin:
		r.stream.owed = stamp{} // It went with the old host's watcher, and a full pass follows.
	case messages.FileEvent:
		if f.To == declarationWatcher {
			c.event(&r.stream)
		}
	case messages.Wake:
		if len(m.Paths) > 0 && !strings.Contains(m.Paths[0], "/.st2/") {
			c.response(&r.stream)
		}
	}
	c.checkStarved(&r.stream)
	if r.command != fact.Up && c.Now()-r.began > time.Duration(len(c.agents)+1)*longestCommand {
		c.Fail(CommandsEnd, "st2 %s is still running", r.command)
	}
}

func (r *run) panicked(actor messages.ActorID) {
	if actor == messages.HostActor || actor == declarationWatcher {
		r.stream = stream{blurred: true}
	}
	if actor == messages.HostActor {
		r.booting = nil
	}
}

func (c *Checker) ended(f fact.Ended) {
	r := c.run
	c.run = nil
	if f.Finished && r.command == fact.Up && !r.hindered {
		c.Fail(Stays, "st2 up exits by itself")
	}
	if f.Finished && len(r.replacing) > 0 && !c.upsetAt.since(r.began) {
		c.Fail(CommandsEnd, "the replacement of %s has no answer", r.replacing[0].Task)
	}
	if !f.Clean || r.command != fact.Down {
		return
	}
	for _, id := range sortedKeys(c.tasks) {
		g := c.tasks[id].latest
		if a, _ := c.local(r.view, g.Program); g.occupied && (!g.unattended || a != nil && g.launchedAt < r.began) {
			c.Fail(CommandsEnd, "st2 down reports success, and %s is still there", g)
		}
	}
	c.checkDaemons("st2 down reports success", func(d daemon) bool { return d.of.emptiedAt < r.began || d.of.condemnedBy == r })
}

// The declaration watcher's contract.
const (
	quietTime = 2 * time.Millisecond
	maxWait   = 200 * time.Millisecond
)

var declarationWatcher = messages.ActorID{Role: messages.WatcherRole, Name: "declarations"}

// stream is that watcher's events and responses.
type stream struct {
	lastEvent, lastResponse stamp
	// owed is the oldest event without a response; head means that it must have one at once.
	owed stamp
	head bool
	// blurred means that a panic may have left one response in the mail.
	blurred bool
}

func (c *Checker) event(s *stream) {
	now := c.Now()
	if !s.owed.set {
		calm := now - quietTime - 2*c.SlowestStep
		s.owed, s.head = c.stamp(), !s.lastEvent.since(calm) && !s.lastResponse.since(calm)
	}
	s.lastEvent = c.stamp()
}

func (c *Checker) response(s *stream) {
	now := c.Now()
	switch {
	case s.blurred:
		*s = stream{lastEvent: c.stamp()}
		return
	case !s.owed.set && !s.lastEvent.since(s.lastResponse.at):
		c.Fail(Coalesced, "the watcher responds to nothing")
	case s.lastResponse.since(now - quietTime + 1):
		c.Fail(Coalesced, "two responses come %s apart", now-s.lastResponse.at)
	case s.owed.set && s.owed.at < now && s.lastEvent.at < now && now-s.lastEvent.at < quietTime && s.lastResponse.since(now-maxWait+1):
		c.Fail(Coalesced, "a response comes in mid-stream, %s after the last", now-s.lastResponse.at)
	}
	s.lastResponse, s.owed = c.stamp(), stamp{}
}

func (c *Checker) checkStarved(s *stream) {
	switch waited := c.Now() - s.owed.at; {
	case !s.owed.set:
	case s.head && waited > 0:
		c.Fail(Coalesced, "the first event of a burst has no response at once")
	case waited > maxWait+2*c.SlowestStep:
		c.Fail(Coalesced, "an event has waited %s for a response", waited)
	}
}
