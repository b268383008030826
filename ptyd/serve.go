package ptyd

import (
	"os"
	"slices"

	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// serve handles a peer's frames in order, until one has to wait.
func (h *holder) serve(p *peer) {
	if p.behind && len(p.queue) == 0 && !p.stalled {
		h.resync(p)
	}
	for len(p.in) > 0 {
		f, n, err := wire.Cut(p.in)
		if err != nil {
			p.hangUp()
			break
		}
		if p.waiting = n > 0 && h.mustWait(p); p.waiting || n == 0 {
			return
		}
		p.in = p.in[n:]
		h.memory.work(h.now, n+frameWork)
		h.handle(p, f)
	}
	p.in = nil
}

// mustWait is where keystrokes are held during a guarded send, and where a
// peer that sends faster than the program reads, or asks faster than it reads
// itself, is slowed down.
func (h *holder) mustWait(p *peer) bool {
	switch wire.Type(p.in[0]) {
	case wire.Data:
		return h.holdsKeys() || h.term.congested(maxInputBacklog)
	case wire.GuardedSend:
		return h.holdsSends() || h.term.congested(maxInputBacklog) || h.keysWaiting() || len(p.queue) > 0
	case wire.Attach, wire.Peek, wire.Status, wire.AwaitClean, wire.ClearDraft:
		return len(p.queue) > 0 && (!p.viewer() || wire.Type(p.in[0]) != wire.Status || p.backlog > maxBacklog)
	}
	return false
}

// keysWaiting keeps a run of guarded sends from starving a person.
func (h *holder) keysWaiting() bool {
	for _, p := range h.peers {
		if p.waiting && wire.Type(p.in[0]) == wire.Data {
			return true
		}
	}
	return false
}

func (h *holder) handle(p *peer, f wire.Frame) {
	switch f.Type {
	case wire.Ping:
		h.heardFrom(p)
	case wire.Traits:
		if p.role == writer {
			h.learn(screen.Traits(f.Payload))
		}
	case wire.Data:
		if p.role != reader && !h.exited() {
			h.typedBy(p)
			h.typeKeys(f.Payload)
		}
	case wire.Attach:
		h.attach(p, f)
	case wire.Resize:
		if p.role == writer && f.Size().Valid() {
			p.size = f.Size()
			h.fitViewers(nil)
		}
	case wire.Detach:
		p.hangUp()
	case wire.Peek:
		p.role = reader
		h.fitViewers(p)
		h.greet(p, h.picture(f.Flags(0)))
	case wire.Status:
		p.send(h.now, wire.JSON(wire.Status, h.stats()))
	case wire.Watch, wire.Stop:
		h.fenced(p, f)
	case wire.GuardedSend:
		h.guardedSend(p, f)
	case wire.AwaitClean:
		h.awaitClean(p)
	case wire.ClearDraft:
		p.send(h.now, wire.JSON(wire.ClearDraft, h.clearDraft()))
		h.wakeWaiters()
	default: // From a newer client.
	}
}

// fenced handles the frames that name a generation. An empty one means ours.
func (h *holder) fenced(p *peer, f wire.Frame) {
	switch {
	case len(f.Payload) > 0 && string(f.Payload) != h.record.Generation:
		p.hangUp()
	case f.Type == wire.Stop:
		h.stop()
	case p.role == caller:
		p.role = watcher
		h.tellExit(p)
	}
}

func (h *holder) attach(p *peer, f wire.Frame) {
	p.role, p.size, p.machine = writer, f.Size(), f.Flags(4)&wire.AttachMachine != 0
	p.liveness = liveness{answersPings: f.Flags(4)&wire.AttachPings != 0}
	h.fitViewers(p)
	h.greet(p, h.picture(wire.PeekLive|wire.PeekScrollback))
	if h.exited() {
		return // A dead session's record no longer changes by itself.
	}
	h.edit(eventPatience, func(edit *store.Editor, _ store.Record) {
		_ = store.Amend(edit, struct {
			At string `json:"lastAttachAt"`
		}{store.Timestamp(h.now)})
	})
}

// picture draws the screen as a Peek's bits ask.
func (h *holder) picture(bits byte) []byte {
	h.memory.work(h.now, pictureWork)
	scrollback := bits&wire.PeekScrollback != 0
	var drawn []byte
	if bits&wire.PeekLive != 0 {
		drawn = h.screen.Snapshot(scrollback)
	} else {
		drawn = []byte(h.screen.Text(screen.TextOptions{Styled: bits&wire.PeekPlain == 0, Scrollback: scrollback}))
	}
	if len(drawn) > wire.MaxPayload && scrollback {
		return h.picture(bits &^ wire.PeekScrollback)
	}
	return drawn[:min(len(drawn), wire.MaxPayload)]
}

// greet opens a viewer's stream. No output is read between the picture and
// the viewer's first Data, so none is lost or repeated.
func (h *holder) greet(p *peer, picture []byte) {
	p.told, p.behind, p.toldExit = h.size(), false, false
	p.send(h.now, p.told.Frame(wire.Geometry))
	p.send(h.now, wire.Frame{Type: wire.Screen, Payload: picture})
	h.tellExit(p)
}

func (h *holder) resync(p *peer) {
	p.behind = false
	h.tellSize(p)
	p.send(h.now, wire.Frame{Type: wire.Screen, Payload: h.picture(wire.PeekLive)})
}

func (h *holder) tellSize(p *peer) {
	if size := h.size(); p.viewer() && !p.behind && !p.toldExit && p.told != size {
		p.told = size
		p.send(h.now, size.Frame(wire.Geometry))
	}
}

// tellExit sends the exit, once, if there has been one.
func (h *holder) tellExit(p *peer) {
	if !h.exited() || p.toldExit {
		return
	}
	if p.awaitsClean || p.delivering {
		p.hangUp()
	}
	if p.behind {
		h.resync(p)
	}
	if p.role != caller {
		p.toldExit = true
		p.send(h.now, wire.ExitFrame(*h.ending.ExitCode))
	}
}

func (h *holder) size() wire.Size {
	rows, cols := h.screen.Size()
	return wire.Size{Rows: uint16(rows), Cols: uint16(cols)}
}

// fitViewers takes the largest size that every writer can show, and tells the
// viewers other than newcomer, who is about to be greeted.
func (h *holder) fitViewers(newcomer *peer) {
	fit, anyone := wire.Size{Rows: screen.MaxRows, Cols: screen.MaxCols}, false
	for _, p := range h.peers {
		if p.counts() && p.size.Valid() {
			fit, anyone = wire.Size{Rows: min(fit.Rows, p.size.Rows), Cols: min(fit.Cols, p.size.Cols)}, true
		}
	}
	h.screen.SetAttended(slices.ContainsFunc(h.peers, (*peer).counts))
	if !anyone || fit == h.size() || h.exited() {
		return
	}
	h.memory.work(h.now, pictureWork)
	h.screen.Resize(int(fit.Rows), int(fit.Cols))
	h.term.resize(h.screen)
	h.tell(h.screen.SizeReport())
	for _, p := range h.peers {
		if p != newcomer {
			h.tellSize(p)
		}
	}
}

func (h *holder) stats() wire.Stats {
	verdict := h.verdict(h.sight)
	age, modes := h.now.Sub(h.started), h.screen.Modes()
	s := wire.Stats{
		Name: h.id, CreatedAt: h.record.CreatedAt, UptimeSeconds: int64(age.Seconds()),
		Generation: h.record.Generation, HolderVersion: h.record.HolderVersion, Protocol: wire.Protocol,
		Daemon:   wire.DaemonStats{PID: os.Getpid(), Resources: resources(os.Getpid(), age)},
		Process:  wire.ProcessStats{ExitCode: h.ending.ExitCode},
		Terminal: wire.TerminalStats{ScrollbackUsed: h.screen.ScrollbackUsed(), ScrollbackCapacity: screen.ScrollbackLines},
		Modes: wire.ModeStats{
			SGRMouse: modes.SGRMouse, CursorHidden: modes.CursorHidden, BracketedPaste: modes.BracketedPaste,
			KittyKeyboard: len(modes.KittyFlags) > 0, KittyKeyboardFlags: append([]int{}, modes.KittyFlags...),
			AlternateScreen: modes.AltScreen,
		},
		Draft: verdict.Draft, DraftReason: verdict.Reason, Line: h.lineStats(),
	}
	s.Terminal.Rows, s.Terminal.Cols = h.screen.Size()
	s.Terminal.CursorY, s.Terminal.CursorX = h.screen.Cursor()
	if h.ending.ExitCode == nil {
		s.Process = wire.ProcessStats{Alive: true, PID: &h.record.ChildPID, Resources: resources(h.record.ChildPID, age)}
	}
	if !h.lastOutput.IsZero() {
		s.LastOutputAt = new(store.Timestamp(h.lastOutput))
	}
	for _, p := range h.peers {
		switch {
		case p.ended:
		case p.role == writer:
			s.Clients.Attached++
		case p.role == reader:
			s.Clients.ReadOnly++
		}
	}
	s.Clients.Total = s.Clients.Attached + s.Clients.ReadOnly
	return s
}
