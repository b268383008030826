package mail

import (
	"fmt"
	"strings"
	"time"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// letter is one message that a sender means to get through.
type letter struct {
	key, body string
	// name is known once a send has succeeded.
	name             bus.Name
	composed, posted time.Duration
}

type span struct{ from, until time.Duration }

// ledger holds the checkers. They judge by what senders did and what the
// session saw, and never look inside the courier.
type ledger struct {
	w       *world
	letters []*letter
	// announced is what the session has been told of, singly or as backlog.
	announced   map[bus.Name]bool
	archived    map[bus.Name]time.Duration
	leftFolders []string
	// dnd is a time during which a fresh dnd is certainly on disk.
	dnd span
	// checkedAt and decidedAt are when the courier last asked to check, and to send.
	checkedAt, decidedAt time.Duration
	alarmed              bool
}

func newLedger(w *world) *ledger {
	return &ledger{w: w, announced: map[bus.Name]bool{}, archived: map[bus.Name]time.Duration{}}
}

func (l *ledger) compose() *letter {
	key := fmt.Sprintf("letter-%d", len(l.letters))
	next := &letter{key: key, body: strings.Repeat(key+"\n", 8), composed: l.w.now}
	l.letters = append(l.letters, next)
	return next
}

func (l *ledger) sent(letter *letter, name bus.Name) { letter.name, letter.posted = name, l.w.now }

func (l *ledger) Raise(messages.ReportOverdue) error { l.alarmed = true; return nil }

func (l *ledger) Clear() error { l.alarmed = false; return nil }

func (l *ledger) offered(n delivery.Notice) {
	if l.dnd.from < l.checkedAt && l.w.now < l.dnd.until {
		l.w.fail("%s was sent during dnd", n.Name)
	}
	if _, archived := l.archived[n.Name]; archived {
		l.w.fail("%s was sent after it was archived", n.Name)
	}
}

func (l *ledger) took(n delivery.Notice) {
	if l.w.session.taken[n.Name] {
		l.w.fail("%s arrived twice", n.Name)
	}
	switch n.Kind {
	case messages.MailNotice:
		l.checkOrder(n)
		l.announced[n.Name] = true
	case messages.BacklogNotice:
		entries, err := l.w.outside.ReadDir(l.w.box().Folder(bus.Inbox))
		l.w.must(err)
		for _, e := range entries {
			l.announced[bus.Name(e.Name)] = true
		}
	}
}

// returned requires that the mail of a failed turn is announced again, unless it is archived first.
func (l *ledger) returned(name bus.Name) { delete(l.announced, name) }

// counted requires that a terminal's program has read of the mail that gets a receipt.
func (l *ledger) counted(name bus.Name) {
	if s := l.w.session; s.guarded && !s.taken[name] && l.outstanding(name) {
		l.w.fail("%s was counted before it was read", name)
	}
}

// checkOrder requires that n overtook no mail that was sent before it was
// written and that sorts before it, except mail that a failed turn gave back.
func (l *ledger) checkOrder(n delivery.Notice) {
	var this *letter
	for _, letter := range l.letters {
		if letter.key == n.Message.Subject {
			this = letter
		}
	}
	if this == nil {
		l.w.fail("%s was announced, but nobody sent it", n.Name)
		return
	}
	for _, other := range l.letters {
		if other.name != "" && other.name < n.Name && other.posted < this.composed && l.outstanding(other.name) && l.w.session.failures[other.name] == 0 {
			l.w.fail("%s arrived out of order, before %s", n.Name, other.name)
		}
	}
}

func (l *ledger) outstanding(name bus.Name) bool {
	_, archived := l.archived[name]
	return !archived && !l.announced[name]
}

func (l *ledger) checkAtRest() {
	w, box := l.w, l.w.box()
	copies := map[string]int{}
	for _, place := range []bus.Place{bus.Inbox, bus.Archive} {
		list, err := box.List(place, bus.WithBody)
		w.must(err)
		for _, m := range list {
			copies[m.Body]++
		}
	}
	for _, letter := range l.letters {
		if letter.name == "" || copies[letter.body] != 1 || len(copies) != len(l.letters) {
			w.fail("%s has %d whole copies among %d messages", letter.key, copies[letter.body], len(copies))
			return
		}
		progress, err := box.Progress(letter.name)
		w.must(err)
		switch {
		case l.outstanding(letter.name) && w.session.failures[letter.name] > 0:
			w.fail("%s was spent on a failed turn: it is %s", letter.name, progress)
		case l.outstanding(letter.name):
			w.fail("%s was lost: it is %s", letter.name, progress)
		case progress.State != bus.Delivered && progress.State != bus.Archived:
			w.fail("%s arrived, but shows as %s", letter.name, progress)
		}
	}
	for _, dir := range l.leftFolders {
		if back, _ := fsys.Exists(w.outside, dir); back {
			w.fail("%s was recreated", dir)
		}
	}
	if hold, held := box.Hold(); held || l.alarmed {
		w.fail("a hold (%q) or its fault (%t) outlasts the mail", hold.Reason, l.alarmed)
	}
	if presence, _ := box.Presence(); presence != bus.Available {
		w.fail("presence was not kept fresh: it reads %s", presence)
	}
}
