package courier

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/st2/st2/messages"
)

// bench answers a courier's effects at once, and keeps a timed transcript.
type bench struct {
	t       *testing.T
	courier *Courier
	now     messages.Instant
	timer   deadline
	inbox   messages.InboxListed
	checked messages.NoticeChecked
	sent    messages.NoticeSent
	log     []string
}

func start(t *testing.T, policy Policy, waiting ...messages.MailName) *bench {
	b := &bench{t: t, courier: New(policy), inbox: messages.InboxListed{Waiting: waiting, Backlog: "all"}}
	b.tell(messages.CourierWoken{})
	return b
}

// quiet is a courier that has started on an empty inbox.
func quiet(t *testing.T) *bench {
	b := start(t, Policy{Renew: 24 * time.Hour})
	b.expect("0s presence", "0s hold:", "0s clear")
	return b
}

func (b *bench) note(format string, args ...any) {
	b.log = append(b.log, b.now.String()+" "+fmt.Sprintf(format, args...))
}

func (b *bench) tell(m messages.Message) {
	var answers []messages.Message
	for _, effect := range b.courier.Step(b.now, m) {
		switch e := effect.(type) {
		case messages.WakeCourier:
			b.timer = at(e.At)
		case messages.ListInbox:
			answers = append(answers, b.inbox)
		case messages.CheckNotice:
			if b.checked.Name = e.Notice.Name; e.AskSession {
				b.note("ask %s", e.Notice.Name)
			}
			answers = append(answers, b.checked)
		case messages.SendNotice:
			b.note("send %s #%d", e.Notice.Name, e.Notice.Attempt)
			b.sent.Name = e.Notice.Name
			answers = append(answers, b.sent)
		case messages.WriteReceipt:
			b.note("receipt %s", e.Name)
		case messages.RemoveReceipt:
			b.note("return %s", e.Name)
		case messages.PublishHold:
			b.note("hold:%s", e.Reason)
		case messages.RefreshPresence:
			b.note("presence")
		case messages.ReportOverdue:
			b.note("overdue %s", e.Reason)
		case messages.ClearOverdue:
			b.note("clear")
		}
	}
	for _, answer := range answers {
		b.tell(answer)
	}
}

func (b *bench) wait(d time.Duration) {
	end := b.now.Add(d)
	for b.timer.reached(end) {
		b.now, b.timer = max(b.now, b.timer.at), deadline{}
		b.tell(messages.CourierWoken{})
	}
	b.now = end
}

func (b *bench) inboxHolds(names ...messages.MailName) {
	b.inbox.Waiting = names
	b.tell(messages.InboxPoked{})
}

func (b *bench) expect(want ...string) {
	b.t.Helper()
	if diff := cmp.Diff(strings.Join(want, "\n"), strings.Join(b.log, "\n")); diff != "" {
		b.t.Fatal(diff)
	}
	b.log = nil
}

func TestASendIsNoReceipt(t *testing.T) {
	b := quiet(t)
	b.inboxHolds("a", "b")
	b.tell(messages.SessionWorking{})
	b.wait(time.Hour)
	b.expect("0s send a #1")
	b.tell(messages.NoticeReceived{Name: "a", Proof: "event"})
	b.tell(messages.NoticeReceived{Name: "a", Proof: "event"})
	b.expect("1h0m0s receipt a", "1h0m0s send b #1")
}

func TestGoingIdleWithoutAReceiptAsksAndThenResends(t *testing.T) {
	b := quiet(t)
	b.tell(messages.SessionWorking{})
	b.inboxHolds("a")
	b.tell(messages.SessionIdle{})
	b.wait(2 * time.Second)
	b.expect("0s send a #1", "2s ask a", "2s hold:no receipt", "2s send a #2")
	b.checked.Proof = "transcript"
	b.wait(time.Hour)
	b.expect("32s ask a", "32s receipt a", "32s hold:")
}

func TestASlowProgramGetsOneNotice(t *testing.T) {
	b := quiet(t)
	b.sent.Proof = "typed"
	b.inboxHolds("a")
	b.wait(time.Hour)
	b.expect("0s send a #1", "0s receipt a")
}

func TestAFailureBlocksTheRestAndIsRetriedAfterFifteenSeconds(t *testing.T) {
	b := quiet(t)
	b.sent.Failure = "broken"
	b.inboxHolds("a")
	b.sent = messages.NoticeSent{Proof: "typed"}
	b.inboxHolds("a", "b")
	b.wait(time.Minute)
	b.expect("0s send a #1", "0s hold:broken", "15s ask a", "15s send a #2", "15s receipt a", "15s hold:", "15s send b #1", "15s receipt b")
}

func TestHeldMailKeepsItsOrderAndDropsWhatIsArchived(t *testing.T) {
	b := quiet(t)
	b.checked.Hold, b.sent.Proof = messages.HoldDND, "typed"
	b.inboxHolds("b", "c")
	b.inboxHolds("a", "b") // The clock stepped back, so a sorts first.
	b.checked.Hold = ""
	b.wait(time.Minute)
	b.expect("0s hold:dnd", "1s send a #1", "1s receipt a", "1s hold:", "1s send b #1", "1s receipt b")
}

func TestARestartAsksTheSessionFirst(t *testing.T) {
	b := start(t, Policy{}, "a")
	b.expect("0s presence", "0s ask a", "0s hold:", "0s send a #1")
}

func TestOneNoticeStandsForTheBacklog(t *testing.T) {
	b := start(t, Policy{SumUpBacklog: true}, "a", "b")
	b.inboxHolds("a", "b", "c")
	b.tell(messages.NoticeReceived{Name: "all", Proof: "typed"})
	b.expect("0s presence", "0s ask all", "0s hold:", "0s send all #1", "0s receipt a", "0s receipt b", "0s send c #1")
}

func TestMailHeldTooLongIsOneFault(t *testing.T) {
	b := quiet(t)
	b.sent.Proof = "typed"
	b.tell(messages.HoldRaised{Reason: messages.HoldDraft})
	b.wait(time.Hour) // With no mail, a hold is nobody's concern.
	b.inboxHolds("a")
	b.wait(time.Hour)
	b.tell(messages.HoldLifted{Reason: messages.HoldDraft})
	b.expect("1h0m0s hold:draft", "1h20m0s overdue draft", "2h0m0s hold:", "2h0m0s clear", "2h0m0s send a #1", "2h0m0s receipt a")
}

func TestANudgeLiftsALoginHoldButNotADraft(t *testing.T) {
	b := quiet(t)
	b.sent.Proof = "typed"
	b.tell(messages.HoldRaised{Reason: messages.HoldLoggedOut})
	b.tell(messages.HoldRaised{Reason: messages.HoldDraft})
	b.tell(messages.Nudged{Name: "wake"})
	b.expect("0s hold:draft")
	b.tell(messages.HoldLifted{Reason: messages.HoldDraft})
	b.wait(time.Hour)
	b.expect("0s hold:", "0s send wake #1")
}

func TestPresenceIsRefreshedOnlyWhileThereIsASession(t *testing.T) {
	b := &bench{t: t, courier: New(Policy{})}
	b.tell(messages.HoldRaised{Reason: messages.HoldNoSession})
	b.tell(messages.CourierWoken{})
	b.wait(time.Hour)
	b.tell(messages.HoldLifted{Reason: messages.HoldNoSession})
	b.wait(6 * time.Minute)
	b.log = slices.DeleteFunc(b.log, func(line string) bool { return !strings.HasSuffix(line, "presence") })
	b.expect("1h0m0s presence", "1h5m0s presence")
}

func TestReturnedMailIsAnnouncedAgainEverMoreSlowly(t *testing.T) {
	b := quiet(t)
	b.inboxHolds("a")
	b.expect("0s send a #1")
	for _, c := range [][2]string{{"0s", "2s"}, {"1m0s", "1m8s"}, {"2m0s", "2m32s"}} {
		b.tell(messages.NoticeReceived{Name: "a", Proof: "event"})
		b.tell(messages.NoticeReturned{Name: "a"})
		b.tell(messages.SessionWorking{})
		b.wait(time.Minute)
		b.expect(c[0]+" receipt a", c[0]+" return a", c[1]+" send a #1")
	}
}

func TestAProofThatAFailedTurnOvertakesIsNoReceipt(t *testing.T) {
	b := quiet(t)
	b.inboxHolds("a")
	b.expect("0s send a #1")
	b.now = b.timer.at
	b.courier.Step(b.now, messages.CourierWoken{}) // Its check stays in flight.
	b.tell(messages.NoticeReturned{Name: "a"})
	b.tell(messages.NoticeChecked{Name: "a", Proof: "transcript"})
	b.wait(3 * time.Second)
	b.expect("15s return a", "17s send a #1")
}
