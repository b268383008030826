package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"syscall"
	"time"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// An answer or an interrupt reaches its driver on a socket in the task's private folder, as one
// line of JSON, and gets one verdict. Nothing is stored that could be used later.
const (
	answerSocketName = "answers.sock"
	// answerPatience is how long a harness may take to accept an answer.
	answerPatience = 10 * time.Second
)

type order struct {
	messages.Answer
	Interrupt bool `json:"interrupt,omitempty"`
}

type verdict struct {
	Refusal string `json:"refusal,omitempty"`
	// Idle means that an interrupt found no turn.
	Idle bool `json:"idle,omitempty"`
}

var errNoDriver = errors.New("no driver is listening")

// SendAnswer hands an answer to a task's driver on this host, and returns once the harness has it.
func SendAnswer(ctx context.Context, s scope.Scope, task spec.RuntimeID, a messages.Answer) error {
	_, err := order{Answer: a}.send(ctx, s, task)
	if errors.Is(err, errNoDriver) {
		return requests.ErrOver
	}
	return err
}

func (o order) send(ctx context.Context, s scope.Scope, task spec.RuntimeID) (v verdict, err error) {
	dir, forget, err := shortName(homeDir(s, task))
	var conn net.Conn
	if err == nil {
		defer forget()
		conn, err = new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, answerSocketName))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return v, errNoDriver
	case err != nil:
		return v, err
	}
	link := newLink(conn)
	defer link.Close()
	_ = link.SetDeadline(time.Now().Add(2 * answerPatience))
	if err = link.Encode(o); err == nil {
		err = link.Decode(&v)
	}
	switch {
	case err != nil:
		return v, fmt.Errorf("its driver has not said whether that was done: %w", err)
	case v.Refusal != "":
		return v, errors.New(v.Refusal)
	}
	return v, nil
}

func (s *Session) serveAnswer(ctx context.Context, link *Link) {
	var o order
	if link.Decode(&o) != nil {
		return
	}
	var v verdict
	var err error
	if o.Interrupt {
		v.Idle, err = s.interrupt(ctx)
	} else {
		err = s.answer(ctx, o.Answer)
	}
	if err != nil {
		v.Refusal = Masked(err.Error())
	}
	_ = link.Encode(v) // The history has it too.
}

func (s *Session) answer(ctx context.Context, a messages.Answer) error {
	r, err := s.take(a)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	err = r.Answer(ctx, a)
	s.recordAnswer(r, a, err)

	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := s.waits.answering[r.Key]
	delete(s.waits.answering, r.Key)
	if waiting && err != nil && !errors.Is(err, requests.ErrOver) {
		// It may or may not have arrived, so what is left of the wait is the terminal's.
		r.Answer = nil
		s.open(r)
	}
	return err
}

func (s *Session) take(a messages.Answer) (Request, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken, err := s.waits.book.Take(a)
	if err != nil {
		return Request{}, err
	}
	r := s.waits.named[taken.Key]
	delete(s.waits.named, r.Key)
	s.waits.answering[r.Key] = true
	s.publish()
	return r, nil
}

var decided = map[messages.Decision]string{messages.Approve: "approved", messages.Deny: "denied", messages.Reply: "answered"}

// recordAnswer leaves out the command, which may hold a secret.
func (s *Session) recordAnswer(r Request, a messages.Answer, failure error) {
	what := "its question"
	if r.Ask == bus.AskPermission {
		what = "its request"
	}
	if r.Tool != "" {
		what += " for " + r.Tool
	}
	summary := fmt.Sprintf("had %s %s by the operator (%s)", what, decided[a.Decision], a.Seal.ID())
	if failure != nil {
		summary += ", which failed: " + Masked(failure.Error())
	}
	history.Open(bus.Real(), s.Scope).Add(messages.Event{
		Kind: messages.AnswerEvent, Agent: s.Agent, Task: s.Task, Ref: string(a.Seal.ID()), Summary: summary,
	})
}
