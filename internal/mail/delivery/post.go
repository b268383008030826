package delivery

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Alarm tells the agent's supervisor about mail that does not move.
type Alarm interface {
	Raise(messages.ReportOverdue) error
	Clear() error
}

// Post performs a courier's effects, but for its timer. It keeps no state and
// reads no clock, so the simulator runs it unchanged.
type Post struct {
	// Locate returns the agent's box as it is now.
	Locate    func() (bus.Box, error)
	Transport Transport
	Alarm     Alarm
}

// Perform carries out one effect and returns its outcome, if it has one.
func (p Post) Perform(ctx context.Context, effect messages.Effect) messages.Message {
	switch e := effect.(type) {
	case messages.ListInbox:
		listed, err := p.list()
		if err != nil {
			return messages.InboxListed{Failure: err.Error()}
		}
		return listed
	case messages.CheckNotice:
		checked, err := p.check(ctx, e)
		checked.Name = e.Notice.Name
		checked.Hold, checked.Failure = classify(err)
		return checked
	case messages.SendNotice:
		proof, err := p.send(ctx, e.Notice)
		sent := messages.NoticeSent{Name: e.Notice.Name, Proof: proof}
		sent.Hold, sent.Failure = classify(err)
		return sent
	}
	if err := p.write(effect); err != nil {
		return messages.MailWriteFailed{Failure: err.Error()}
	}
	return nil
}

func classify(err error) (messages.HoldReason, string) {
	if held, ok := errors.AsType[Held](err); ok {
		return messages.HoldReason(held), ""
	}
	if err != nil {
		return "", fmt.Sprintf("%.500s", bus.OneLine(err.Error()))
	}
	return "", ""
}

func (p Post) list() (messages.InboxListed, error) {
	var listed messages.InboxListed
	box, err := p.Locate()
	if err != nil {
		return listed, err
	}
	names, err := box.Names(bus.Inbox)
	if err != nil {
		return listed, err
	}
	all := sha256.New()
	for _, name := range names {
		all.Write([]byte(name))
		switch delivered, err := box.HasReceipt(name); {
		case err != nil:
			return listed, err
		case delivered:
			listed.Delivered = append(listed.Delivered, messages.MailName(name))
		default:
			listed.Waiting = append(listed.Waiting, messages.MailName(name))
		}
	}
	listed.Waiting = untilLastWaking(box, listed.Waiting)
	// The same backlog gets the same name, so a session can tell a repeat.
	sum := all.Sum(nil)
	listed.Backlog = messages.MailName(fmt.Sprintf("%013d-%x.md", binary.BigEndian.Uint32(sum), sum[4:7]))
	return listed, nil
}

// open fills in a notice. It fails with bus.ErrNoMessage once the mail is gone.
func (p Post) open(n messages.Notice) (Notice, error) {
	box, err := p.Locate()
	notice := Notice{Kind: n.Kind, Name: bus.Name(n.Name), Attempt: n.Attempt, Box: box}
	if err != nil || n.Kind != messages.MailNotice {
		return notice, err
	}
	switch place, err := box.Where(notice.Name); {
	case err != nil:
		return notice, err
	case place != bus.Inbox:
		return notice, bus.ErrNoMessage
	}
	// A file that cannot be read is announced without its header, rather than
	// blocking all later mail.
	if notice.Message, err = box.Read(bus.Inbox, notice.Name, bus.HeaderOnly); errors.Is(err, bus.ErrNoMessage) {
		return notice, err
	}
	return notice, nil
}

func (p Post) check(ctx context.Context, e messages.CheckNotice) (messages.NoticeChecked, error) {
	notice, err := p.open(e.Notice)
	if errors.Is(err, bus.ErrNoMessage) {
		return messages.NoticeChecked{Gone: true}, nil
	}
	if err != nil {
		return messages.NoticeChecked{}, err
	}
	if e.AskSession {
		if proof, err := p.Transport.Find(ctx, notice); proof != "" || err != nil {
			return messages.NoticeChecked{Proof: proof}, err
		}
	}
	if presence, _ := notice.Box.Presence(); presence == bus.DND {
		return messages.NoticeChecked{}, Held(messages.HoldDND)
	}
	if notice.Box.FallingAsleep() {
		return messages.NoticeChecked{}, Held(messages.HoldAsleep)
	}
	return messages.NoticeChecked{}, nil
}

func (p Post) send(ctx context.Context, n messages.Notice) (string, error) {
	notice, err := p.open(n)
	if err != nil { // Nothing was sent, and the next check will say why.
		return "", Held(messages.HoldNotReady)
	}
	return p.Transport.Send(ctx, notice)
}

func (p Post) write(effect messages.Effect) error {
	switch e := effect.(type) {
	case messages.ReportOverdue:
		return p.Alarm.Raise(e)
	case messages.ClearOverdue:
		return p.Alarm.Clear()
	}
	box, err := p.Locate()
	if err != nil {
		return err
	}
	switch e := effect.(type) {
	case messages.WriteReceipt:
		// A session can quote a name that was never mail.
		if place, err := box.Where(bus.Name(e.Name)); place == bus.Nowhere {
			return err
		}
		return box.WriteReceipt(bus.Name(e.Name), p.Transport.Name(), e.Proof)
	case messages.RemoveReceipt:
		if place, err := box.Where(bus.Name(e.Name)); place != bus.Inbox {
			return err
		}
		return box.RemoveReceipt(bus.Name(e.Name))
	case messages.PublishHold:
		return box.SetHold(string(e.Reason))
	case messages.RefreshPresence:
		if box.IsFlat() {
			return nil
		}
		return box.RefreshPresence()
	}
	panic(fmt.Sprintf("a courier cannot ask for %T", effect))
}
