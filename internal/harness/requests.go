package harness

import (
	"context"
	"os"
	"time"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Request is a prompt at which the harness waits for a person.
type Request struct {
	// Key is the harness's name for it. With the key of an open request it replaces
	// that one, or with the same text too it is the same request, reported again.
	Key requests.Key
	// Ask is AskPermission for what is approved or denied. Any other gets a reply.
	Ask bus.Ask
	// Detail is the whole command, diff or question, never cut.
	Tool, Detail string
	// Answer hands the harness an answer to this very request, and is nil if it has no
	// native way. It is called at most once, with no lock held. It returns
	// requests.ErrOver if the harness no longer waits.
	Answer func(context.Context, messages.Answer) error
}

// waits is what a Session knows of its requests.
type waits struct {
	book      *requests.Book
	publisher *inbox.Publisher
	named     map[requests.Key]Request
	// answering holds the requests whose answer is on its way, and which the harness has not ended.
	answering map[requests.Key]bool
}

func newWaits(c Config) waits {
	self, _ := proc.Identify(os.Getpid()) // A process can examine itself.
	blank := messages.Item{
		Agent: c.Agent, Address: spec.Address(c.Agent), Host: c.Scope.Host, Task: c.Task,
		Launch: messages.Launch{Boot: self.Boot, PID: self.PID, Start: self.Start, At: time.Now().UnixNano()},
	}
	if own, err := directory.Open(c.Scope).ByID(c.Agent); err == nil && own.Agent != nil {
		blank.Address = own.Agent.Address
	}
	return waits{requests.NewBook(blank), inbox.Open(bus.Real(), c.Scope).Publisher(c.Task), map[requests.Key]Request{}, map[requests.Key]bool{}}
}

func kindOf(ask bus.Ask) messages.ItemKind {
	if ask == bus.AskPermission {
		return messages.PermissionItem
	}
	return messages.QuestionItem
}

// OpenRequest puts a request in the operator's inbox. It stays until EndRequest,
// an answer, Idle, Fail or the end of this start. The turn's state is for Asking
// and Working to report; Asking with no open request makes an item that names attach.
func (s *Session) OpenRequest(r Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open(r)
}

func (s *Session) open(r Request) {
	s.waits.named[r.Key] = r
	delete(s.waits.answering, r.Key)
	s.waits.book.Open(time.Now().UTC(), requests.Request{
		Key: r.Key, Kind: kindOf(r.Ask), Tool: r.Tool, Detail: Masked(r.Detail), Native: r.Answer != nil,
	})
	s.publish()
}

// EndRequest says that a request was answered in the terminal, or withdrawn.
func (s *Session) EndRequest(key requests.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waits.book.End(key)
	delete(s.waits.named, key)
	delete(s.waits.answering, key)
	s.publish()
}

// followTurn makes an item of each wait, and lets none outlast its turn.
func (s *Session) followTurn() {
	switch w := s.waits; {
	case s.turn.State != bus.HarnessActive:
		w.book.EndAll()
		clear(w.named)
		clear(w.answering)
	case s.turn.Ask == bus.AskNone:
		w.book.Works()
	case len(w.answering) == 0:
		w.book.Waits(time.Now().UTC(), kindOf(s.turn.Ask))
	}
	s.publish()
}

func (s *Session) publish() {
	fresh, err := s.waits.publisher.Publish(s.waits.book.Items())
	if fresh && err == nil {
		err = inbox.Announce(s.Scope)
	}
	if err != nil {
		s.Logf("%v", err)
		s.courier.Stir() // The next tick tries again.
	}
}
