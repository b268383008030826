package ptyd

import (
	"time"

	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/wire"
)

// pingPatience is how long a viewer may hold the others to its size without a sign of life.
const pingPatience = time.Second

// liveness finds a writer that is connected but shows nothing, as on a laptop that sleeps.
type liveness struct {
	// answersPings is false for clients that cannot, which always count.
	answersPings bool
	// pingWanted: the ping is yet to be sent. pongDue is zero unless one is awaited.
	pingWanted bool
	pongDue    time.Time
	stalled    bool
}

func (p *peer) counts() bool { return p.role == writer && !p.stalled }

// typedBy doubts the viewers that keep the terminal smaller than the typist's own.
func (h *holder) typedBy(typist *peer) {
	h.heardFrom(typist)
	for _, p := range h.peers {
		smaller := p.size.Rows < typist.size.Rows || p.size.Cols < typist.size.Cols
		if smaller && p.counts() && p.answersPings && p.pongDue.IsZero() {
			p.pingWanted, p.pongDue = true, h.now.Add(pingPatience)
		}
	}
}

func (h *holder) heardFrom(p *peer) {
	p.pingWanted, p.pongDue = false, time.Time{}
	if p.stalled {
		p.stalled = false
		h.fitViewers(nil)
		if len(p.queue) == 0 {
			h.resync(p)
		}
	}
}

func (h *holder) tendPings() {
	for _, p := range h.peers {
		if p.pingWanted && !p.toldExit && !h.screen.InString() {
			p.pingWanted = false
			p.send(h.now, wire.Frame{Type: wire.Ping})
		}
		if !p.pongDue.IsZero() && !h.now.Before(p.pongDue) {
			// What is drawn from here on would not fit it, so it is owed a fresh screen.
			p.pongDue, p.stalled, p.behind = time.Time{}, true, true
			h.fitViewers(nil)
		}
	}
}

// learn takes a viewer's terminal for the one that the program has, and keeps
// it for the sessions that start before anybody attaches to them.
func (h *holder) learn(traits screen.Traits) {
	if len(traits) > screen.MaxTraitsBytes {
		return
	}
	if !h.exited() {
		h.tell(h.screen.SetTraits(traits))
		h.term.resize(h.screen)
	}
	h.root.SaveTraits(string(traits))
}

// tell gives the program what its terminal says unasked.
func (h *holder) tell(report string) {
	if report != "" && !h.term.congested(maxReplyBacklog) {
		h.term.write([]byte(report))
	}
}

// askViewer passes a request to the latest writer alone, so that it gets one reply.
func (h *holder) askViewer(request []byte) {
	for i := len(h.peers) - 1; i >= 0 && len(request) > 0; i-- {
		if p := h.peers[i]; p.counts() {
			p.forward(h.now, request)
			return
		}
	}
}
