package daemon

import (
	"fmt"
	"runtime"

	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/messages"
)

// health is what the supervisor can say about its own passes.
type health struct {
	lastAudit messages.Instant
	blocked   string
}

func (h *health) note(now messages.Instant, r messages.Report) {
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
func (l *loop) serve(r control.Request) control.Reply {
	switch r.Op {
	case control.Wake, control.Audit:
		l.tell(messages.HostActor, messages.Wake{Full: r.Op == control.Audit})
	case control.Faults:
		l.tell(messages.FaultRouterActor, messages.FaultsChanged{})
	case control.Replace:
		return l.replace(r)
	case control.Status:
		reply := make(chan control.Reply, 1)
		l.bag.Post(func() { reply <- l.status(r) })
		return <-reply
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

func (l *loop) status(r control.Request) control.Reply {
	now := l.Now()
	reply := control.Reply{SinceAudit: now.Sub(l.health.lastAudit), Audit: l.options.Audit, Blocked: l.health.blocked}
	reply.Goroutines = runtime.NumGoroutine()
	for _, id := range r.Tasks {
		s, ok := l.system.Ledger().Standing(now, id)
		if !ok {
			continue
		}
		standing := control.Standing{Task: id, Verdict: s.Verdict, Reason: s.Reason, LaunchesLeft: s.LaunchesLeft}
		for _, e := range s.History {
			standing.History = append(standing.History, control.Event{Ago: now.Sub(e.At), What: e.What})
		}
		reply.Tasks = append(reply.Tasks, standing)
	}
	return reply
}
