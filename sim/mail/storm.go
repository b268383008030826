package mail

import (
	"fmt"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// disturb does one thing to the system, and comes back for more. Disturbances
// come in bursts, so that they land inside one another's windows.
func (w *world) disturb() {
	if !w.stormy {
		return
	}
	acts := []func(){
		w.newMail, w.newMail, w.newMail, w.newMail, w.archiveOne, w.session.toggleDraft, w.session.startTurn,
		w.toggleDND, w.stepClock, w.toggleFullDisk, w.resurrect, w.moveFolder, w.session.toggleLimit, w.nudge,
		w.budget.change, w.budget.othersSpend,
	}
	acts[w.rng.IntN(len(acts))]()
	pauses := []time.Duration{20 * time.Millisecond, 3 * time.Second, 90 * time.Second}
	w.after(w.upTo(pauses[w.rng.IntN(len(pauses))]), w.disturb)
}

// calm ends every fault. It pokes nobody: the courier must notice by itself.
func (w *world) calm() {
	w.log("the faults stop")
	w.stormy, w.diskFull = false, false
	if w.session.draft {
		w.session.toggleDraft()
	}
	if w.session.limited {
		w.session.toggleLimit()
	}
	w.budget.change()
	w.setPresence(bus.Available)
}

func (w *world) newMail() { w.send(w.ledger.compose()) }

// send tries until the sender sees success, as a script with a key would.
func (w *world) send(l *letter) {
	b := w.busOn(w.disk.Process("sender"))
	box, history := b.Agent(w.dir), b.Agent(senderDir)
	m := bus.Message{From: "sender", Subject: l.key, IdempotencyKey: l.key, Body: l.body}
	sent, err := b.Send(m, bus.Recipient{ID: "agent", Box: &box}, &history)
	w.log("send %s: %s, %v", l.key, sent.Name, err)
	if err != nil {
		w.after(w.upTo(time.Minute), func() { w.send(l) })
	} else {
		w.ledger.sent(l, sent.Name)
	}
	if err != nil || w.fault(w.rates.lostPoke) {
		w.after(time.Second, w.poke) // The fallback timer sees the folder change.
	} else {
		w.poke()
	}
}

func (w *world) poke() { w.tell(messages.InboxPoked{}) }

func (w *world) nudge() {
	w.session.limited = false
	w.tell(messages.Nudged{Name: messages.MailName(w.busOn(w.outside).NewName())})
}

func (w *world) pick(p bus.Place) (bus.Name, bool) {
	names, err := w.box().Names(p)
	w.must(err)
	if len(names) == 0 {
		return "", false
	}
	return names[w.rng.IntN(len(names))], true
}

func (w *world) archiveOne() {
	if name, ok := w.pick(bus.Inbox); ok {
		w.log("archive %s", name)
		w.must(w.box().Archive(name))
		w.ledger.archived[name] = w.now
		w.after(time.Second, w.poke)
	}
}

// resurrect is folder sync bringing back a deleted file, with its litter.
func (w *world) resurrect() {
	name, ok := w.pick(bus.Archive)
	if !ok {
		return
	}
	w.log("sync restores %s", name)
	data, err := w.box().ReadRaw(bus.Archive, name)
	w.must(err)
	fresh := string(w.busOn(w.outside).NewName())
	conflict := fresh[:len(fresh)-len(".md")] + ".sync-conflict-20260921-101500-ABCDEFG.md"
	for _, file := range []string{string(name), ".syncthing." + fresh + ".tmp", conflict} {
		w.must(fsys.Replace(w.outside, w.box().Folder(bus.Inbox)+"/"+file, data, fsys.Write{Perm: 0o644}))
	}
	w.poke()
}

func (w *world) moveFolder() {
	to := fmt.Sprintf("/catalog/agent-%d", len(w.ledger.leftFolders))
	w.log("move to %s", to)
	w.must(w.outside.Rename(w.dir, to))
	w.ledger.leftFolders, w.dir = append(w.ledger.leftFolders, w.dir), to
	w.after(time.Second, w.poke)
}

func (w *world) toggleDND() {
	if w.chance(0.4) {
		w.setPresence(bus.DND)
	} else {
		w.setPresence(bus.Busy)
	}
}

func (w *world) setPresence(p bus.Presence) {
	w.log("presence %s", p)
	w.must(w.box().SetPresence(p))
	w.ledger.dnd = span{}
	if p == bus.DND {
		w.ledger.dnd = span{w.now, w.now + bus.StaleAfter - time.Second}
	}
}

func (w *world) stepClock() {
	step := w.upTo(2*time.Hour) - time.Hour
	w.log("the clock steps by %v", step)
	w.wallOffset += step
	w.ledger.dnd = span{} // Its stamp may now look stale.
	w.after(time.Second, func() { w.tell(messages.WallClockJumped{}) })
}

func (w *world) toggleFullDisk() {
	w.diskFull = !w.diskFull && w.chance(0.5)
	w.log("disk full: %t", w.diskFull)
}
