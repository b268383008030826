package actors

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	firstLimitPause, longestLimitPause = 5 * time.Second, 15 * time.Minute
	// followerPace spaces the agents that follow one that has got through.
	followerPace = 2 * time.Second
	// tryPatience is how long an agent may take to begin its try, as under a draft.
	tryPatience = 2 * time.Minute
)

// limitWatch ends rate limits and outages. Of the agents that wait for one
// provider, one tries; if it gets through, the others follow. The drivers'
// records are its only memory, so a new supervisor begins with the first pause.
type limitWatch struct {
	plan      *Plan
	catalog   *catalogView
	providers map[providerID]*provider
	alarm     alarm
	// looking is set while a look is in flight, and stirred holds whom the next is for.
	looking bool
	stirred []*spec.Agent
}

// providerID is a harness with its account.
type providerID string

type provider struct {
	waiters map[spec.AgentID]*limited
	// open means that an agent has got through, and none has failed since.
	open  bool
	pause time.Duration
	// next is the earliest time for another try.
	next messages.Instant
}

type limited struct {
	// failure tells one refusal from the next, and until is when it was said to end.
	failure, until time.Time
	reset          messages.Instant
	// asked is set from when it is told to try until it has, and trying while its turn runs.
	asked  moment
	trying bool
	// tries makes the agents take turns, so that one that can never get through holds no other.
	tries int
}

func (w *limitWatch) Step(now messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.PassEnded:
		if m.Full {
			w.forgetUndeclared()
			return w.look(w.catalog.fleet.OnHost(w.plan.Host)...)
		}
	case messages.Stirred:
		if w.catalog.fleet != nil {
			return w.look(declared(w.catalog.fleet, m.Agent))
		}
	case messages.LimitsRead:
		for _, l := range m.Limits {
			w.see(now, l)
		}
		w.looking = false
		return append(w.look(), w.act(now)...)
	case messages.Due:
		if w.alarm.rings(m) {
			return w.act(now)
		}
	}
	return nil
}

func (w *limitWatch) wanted(a *spec.Agent) bool {
	return a != nil && a.Driver != "" && a.Host == w.plan.Host && a.Desired.State == spec.Running
}

func providerOf(a *spec.Agent) providerID {
	if a.Readiness == nil {
		return providerID(a.Driver)
	}
	return providerID(string(a.Driver) + " " + a.Readiness.AccountID)
}

func (w *limitWatch) forgetUndeclared() {
	for id, p := range w.providers {
		for agent := range p.waiters {
			if a := declared(w.catalog.fleet, agent); !w.wanted(a) || providerOf(a) != id {
				delete(p.waiters, agent)
			}
		}
	}
}

// look has one look in flight, so that no answer is overtaken by an older one.
func (w *limitWatch) look(agents ...*spec.Agent) effects {
	for _, a := range agents {
		if w.wanted(a) {
			w.stirred = append(w.stirred, a)
		}
	}
	if w.looking || len(w.stirred) == 0 {
		return nil
	}
	e := messages.ReadLimits{Agents: w.stirred}
	w.looking, w.stirred = true, nil
	return effects{e}
}

func (w *limitWatch) see(now messages.Instant, l messages.Limit) {
	id := providerOf(l.Agent)
	p := w.providers[id]
	switch {
	case p == nil && l.Stage != messages.Refusing:
		return
	case p == nil:
		if w.providers == nil {
			w.providers = map[providerID]*provider{}
		}
		p = &provider{waiters: map[spec.AgentID]*limited{}}
		w.providers[id] = p
	}
	switch known := p.waiters[l.Agent.ID]; {
	case l.Stage == messages.Refusing:
		p.refused(now, l)
	case known == nil:
	case l.Stage == messages.Trying:
		known.trying = true
	default:
		if delete(p.waiters, l.Agent.ID); l.Stage == messages.Through {
			p.open, p.pause, p.next = true, 0, now.Add(followerPace)
		}
	}
}

func (p *provider) refused(now messages.Instant, l messages.Limit) {
	first, a := len(p.waiters) == 0, p.waiters[l.Agent.ID]
	if a == nil {
		a = &limited{}
		p.waiters[l.Agent.ID] = a
	}
	if reset := now.Add(l.Left); !a.failure.Equal(l.Since) || !a.until.Equal(l.Until) || reset < a.reset {
		a.reset, a.until = reset, l.Until // No step of the wall clock puts it off.
	}
	if a.trying = false; a.failure.Equal(l.Since) {
		return
	}
	if first || p.open || a.asked.set {
		p.open, p.pause = false, longer(p.pause, firstLimitPause, longestLimitPause)
		if p.next = now.Add(p.pause); first && l.Left > 0 {
			p.next = min(p.next, a.reset)
		}
	}
	a.failure, a.asked = l.Since, moment{}
}

func (w *limitWatch) act(now messages.Instant) (out effects) {
	var due []messages.Instant
	for _, id := range sortedKeys(w.providers) {
		p := w.providers[id]
		if len(p.waiters) == 0 {
			delete(w.providers, id)
			continue
		}
		agent, when := p.choose(now)
		if agent != "" && when <= now {
			a := p.waiters[agent]
			a.asked, a.tries, p.next = at(now), a.tries+1, now.Add(followerPace)
			out = append(out, messages.Retry{Agent: agent})
			agent, when = p.choose(now)
		}
		if agent != "" {
			due = append(due, when)
		}
	}
	if len(due) > 0 {
		out = append(out, w.alarm.setFor(now, slices.Min(due))...)
	}
	return out
}

// choose returns the agent that tries next, and when. With none, only news can change that.
func (p *provider) choose(now messages.Instant) (next spec.AgentID, when messages.Instant) {
	earliest := max(now, p.next)
	for _, a := range p.waiters {
		switch {
		case p.open || !a.asked.set:
		case a.trying:
			return "", 0
		default:
			earliest = max(earliest, a.asked.at.Add(tryPatience))
		}
	}
	for _, id := range sortedKeys(p.waiters) {
		a := p.waiters[id]
		could := max(earliest, a.reset)
		if a.asked.set {
			could = max(could, a.asked.at.Add(tryPatience))
		}
		if !a.trying && (next == "" || could < when || could == when && a.tries < p.waiters[next].tries) {
			next, when = id, could
		}
	}
	return next, when
}
