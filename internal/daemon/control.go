package daemon

import (
	"context"
	"fmt"
	"hash/maphash"
	"runtime"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/messages"
)

// health is what the supervisor can say about its own passes.
type health struct {
	lastAudit messages.Instant
	blocked   string
	// passes counts those that may have changed a verdict. changed, if anybody waits, is closed by the next.
	passes  uint64
	changed chan struct{}
	// verdicts is a digest of the last audit's, in any order.
	verdicts uint64
}

func (h *health) serial() uint64 { return h.passes + 1 }

// after returns a channel that is closed once the serial is another.
func (h *health) after(serial uint64) <-chan struct{} {
	if serial != h.serial() {
		past := make(chan struct{})
		close(past)
		return past
	}
	if h.changed == nil {
		h.changed = make(chan struct{})
	}
	return h.changed
}

// count leaves out an audit that found what the last one did, so that an idle fleet wakes no view.
func (h *health) count(r messages.Report) {
	if r.Full {
		var verdicts uint64
		for _, o := range r.Outcomes {
			verdicts += maphash.Comparable(verdictSeed, [2]string{string(o.ID), string(o.Verdict)})
		}
		if verdicts == h.verdicts && h.blocked == "" && !r.Eventful() {
			return
		}
		h.verdicts = verdicts
	}
	if h.passes++; h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

var verdictSeed = maphash.MakeSeed()

func (h *health) note(now messages.Instant, r messages.Report) {
	h.count(r)
	switch {
	case r.Skipped != "":
		h.blocked = r.Skipped
	case r.Full:
		h.lastAudit, h.blocked = now, ""
	}
}

// replaces matches the host's answers to the requests that wait for them.
type replaces struct {
	lastTicket uint64
	waiting    map[uint64]chan<- messages.AnswerReplace
}

func (l *loop) answerReplace(e messages.AnswerReplace) {
	if answers := l.replaces.waiting[e.Request.Ticket]; answers != nil {
		delete(l.replaces.waiting, e.Request.Ticket)
		answers <- e
	} else if l.options.OnReplace != nil {
		l.options.OnReplace(e)
	}
}

// serve answers one request on the control socket.
func (l *loop) serve(ctx context.Context, r control.Request) control.Reply {
	switch r.Op {
	case control.Wake, control.Audit:
		l.tell(messages.HostActor, messages.Wake{Full: r.Op == control.Audit})
	case control.Faults:
		l.tell(messages.FaultKeeperActor, messages.FaultsChanged{})
	case control.Jobs:
		l.tell(actors.JobsActor, messages.JobChanged{Job: r.Job})
	case control.Stirred:
		l.tell(messages.HostActor, messages.Stirred{Agent: r.Agent})
	case control.Rouse:
		for _, id := range r.Tasks {
			l.tell(messages.TaskActor(id), messages.Rouse{})
		}
		return l.vouch(r)
	case control.Replace, control.ReplaceIdle:
		return l.replace(r)
	case control.Status:
		return l.vouch(r)
	case control.Excerpt:
		return l.watches.excerpt(ctx, r.Words)
	case control.Arrivals:
		return l.arrived(r)
	case control.Changes:
		changed := make(chan (<-chan struct{}), 1)
		l.bag.Post(func() { changed <- l.health.after(r.Serial) })
		select {
		case <-<-changed:
		case <-ctx.Done():
		}
	default:
		return control.Reply{Err: fmt.Sprintf("the running supervisor does not know the request %q; restart `st2 up`", r.Op)}
	}
	return control.Reply{}
}

func (l *loop) replace(r control.Request) control.Reply {
	if root := l.performer.PTYRoot(); root != "" && r.PTYRoot != root {
		return control.Reply{Err: fmt.Sprintf("the running supervisor uses the PTY root %s, not %s", root, r.PTYRoot)}
	}
	answers := make(chan messages.AnswerReplace, len(r.Replace))
	l.bag.Post(func() {
		if l.replaces.waiting == nil {
			l.replaces.waiting = map[uint64]chan<- messages.AnswerReplace{}
		}
		for _, request := range r.Replace {
			l.replaces.lastTicket++
			request.Ticket = l.replaces.lastTicket
			l.replaces.waiting[request.Ticket] = answers
			l.system.Tell(messages.HostActor, request)
		}
	})
	var reply control.Reply
	for range r.Replace {
		reply.Replaced = append(reply.Replaced, <-answers)
	}
	return reply
}

// vouch answers a Status. Only the ledger is read on the actors' goroutine.
func (l *loop) vouch(r control.Request) control.Reply {
	status := make(chan control.Reply, 1)
	l.bag.Post(func() { status <- l.status(r) })
	reply := <-status
	reply.PTYRoot = l.performer.PTYRoot()
	for i := range reply.Tasks {
		s := &reply.Tasks[i]
		gen, watched := l.performer.Watched(s.Task)
		if !r.Live || !watched || s.Verdict != messages.Adopted && s.Verdict != messages.Started && s.Verdict != messages.Restarted {
			continue
		}
		if s.Live = (&control.Live{Generation: gen}); r.Evidence {
			s.Live.Launch = l.performer.Evidence(gen).Launch
		}
	}
	return reply
}

func (l *loop) status(r control.Request) control.Reply {
	now := l.Now()
	reply := control.Reply{SinceAudit: now.Sub(l.health.lastAudit), Audit: l.options.Audit, Blocked: l.health.blocked}
	reply.Goroutines, reply.Serial = runtime.NumGoroutine(), l.health.serial()
	for _, id := range r.Tasks {
		s, ok := l.system.Ledger().Standing(now, id)
		if !ok {
			continue
		}
		standing := control.Standing{Task: id, Verdict: s.Verdict, Reason: s.Reason, LaunchesLeft: s.LaunchesLeft}
		reply.Tasks = append(reply.Tasks, standing)
	}
	return reply
}
