package messages

import "time"

// MailName is a message's file name. Names sort oldest first.
type MailName string

// NoticeKind says what a notice announces.
type NoticeKind string

// The kinds of notice.
const (
	// MailNotice announces one message.
	MailNotice NoticeKind = "mail"
	// BacklogNotice stands for all that was unread when the courier started.
	BacklogNotice NoticeKind = "backlog"
	// WakeNotice only makes the agent take a turn.
	WakeNotice NoticeKind = "wake"
)

// Notice is one thing to tell an agent's session.
type Notice struct {
	Kind NoticeKind
	// Name is what a receipt quotes. Only a MailNotice has a file of that name.
	Name MailName
	// Attempt counts from 1 the sends that may have reached the session.
	Attempt int
}

// HoldReason says, for people, why mail is waiting.
type HoldReason string

// The usual reasons. A transport may give others.
const (
	HoldNoSession   HoldReason = "no session"
	HoldNotReady    HoldReason = "not ready"
	HoldDraft       HoldReason = "draft"
	HoldLoggedOut   HoldReason = "logged out"
	HoldRateLimited HoldReason = "rate-limited"
	HoldDND         HoldReason = "dnd"
	HoldAsleep      HoldReason = "falling asleep"
	HoldNoReceipt   HoldReason = "no receipt"
)

// What a courier is told.
type (
	// CourierWoken starts the courier, and answers WakeCourier.
	CourierWoken struct{}
	// InboxPoked says that the inbox or the presence may have changed.
	InboxPoked struct{}
	// WallClockJumped says that stamps written so far may look stale.
	WallClockJumped struct{}
	// InboxListed answers ListInbox. Both lists are in name order.
	InboxListed struct {
		// Waiting is the unread mail without a receipt; Delivered has one.
		Waiting, Delivered []MailName
		// Backlog is a name for exactly this unread mail, taken together.
		Backlog MailName
		Failure string
	}
	// NoticeChecked answers CheckNotice. With no field set, it may be sent.
	NoticeChecked struct {
		Name MailName
		// Gone means that the message has left the inbox.
		Gone bool
		// Proof is set when the session has the notice already.
		Proof   string
		Hold    HoldReason
		Failure string
	}
	// NoticeSent answers SendNotice. With no field set, a receipt is to come.
	NoticeSent struct {
		Name MailName
		// Proof is set when the send itself showed that the notice arrived.
		Proof string
		// Hold is set when nothing was sent. After a Failure, nobody knows.
		Hold    HoldReason
		Failure string
	}
	// NoticeReceived is the session's receipt. It may come late, or twice.
	NoticeReceived struct {
		Name  MailName
		Proof string
	}
	// NoticeReturned takes a receipt back: the turn that took the notice has failed.
	NoticeReturned struct{ Name MailName }
	// SessionWorking and SessionIdle bracket a turn.
	SessionWorking struct{}
	// SessionIdle says that the session will take no more queued input.
	SessionIdle struct{}
	// HoldRaised stops delivery until HoldLifted gives the same reason.
	HoldRaised struct{ Reason HoldReason }
	// HoldLifted also ends the wait after a send refused for that reason.
	HoldLifted struct{ Reason HoldReason }
	// Nudged asks for another try now. Name is unused, for a WakeNotice.
	Nudged struct{ Name MailName }
	// MailWriteFailed answers any of the courier's writes that fails.
	MailWriteFailed struct{ Failure string }
)

// What a courier asks for.
type (
	// WakeCourier replaces the courier's one timer.
	WakeCourier struct{ At Instant }
	// ListInbox reads the inbox and its receipts.
	ListInbox struct{}
	// CheckNotice is the last look before a send.
	CheckNotice struct {
		Notice Notice
		// AskSession is set when an earlier send may have got through.
		AskSession bool
	}
	// SendNotice hands a notice to the transport.
	SendNotice struct{ Notice Notice }
	// WriteReceipt records a delivery beside the inbox.
	WriteReceipt struct {
		Name  MailName
		Proof string
	}
	// RemoveReceipt undoes WriteReceipt for mail that is still unread.
	RemoveReceipt struct{ Name MailName }
	// PublishHold shows senders why mail waits. An empty reason withdraws it.
	PublishHold struct{ Reason HoldReason }
	// RefreshPresence restamps the agent's presence.
	RefreshPresence struct{}
	// ReportOverdue raises the fault of mail that has been held too long.
	ReportOverdue struct {
		Reason  HoldReason
		Waiting int
		For     time.Duration
	}
	// ClearOverdue ends that fault, if there is one.
	ClearOverdue struct{}
)

func (CourierWoken) message()    {}
func (InboxPoked) message()      {}
func (WallClockJumped) message() {}
func (InboxListed) message()     {}
func (NoticeChecked) message()   {}
func (NoticeSent) message()      {}
func (NoticeReceived) message()  {}
func (NoticeReturned) message()  {}
func (SessionWorking) message()  {}
func (SessionIdle) message()     {}
func (HoldRaised) message()      {}
func (HoldLifted) message()      {}
func (Nudged) message()          {}
func (MailWriteFailed) message() {}

func (WakeCourier) effect()     {}
func (ListInbox) effect()       {}
func (CheckNotice) effect()     {}
func (SendNotice) effect()      {}
func (WriteReceipt) effect()    {}
func (RemoveReceipt) effect()   {}
func (PublishHold) effect()     {}
func (RefreshPresence) effect() {}
func (ReportOverdue) effect()   {}
func (ClearOverdue) effect()    {}
