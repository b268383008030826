package delivery

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/st2/st2/actors/courier"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/queue"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Config describes one agent's courier. The first three fields are required.
type Config struct {
	Scope     scope.Scope
	Agent     spec.AgentID
	Transport Transport
	// Locate returns the agent's box as it is now, and must be safe for
	// concurrent use. The default follows Agent through the catalog.
	Locate func() (bus.Box, error)
	// Policy.Recheck is also the pause between looks at an inbox that is not watched.
	Policy courier.Policy
	// Poll keeps those looks up even where the inbox could be watched.
	Poll bool
	// Log gets each failure and hold, once while it lasts.
	Log func(line string)
	// Ready is called after the first listing, with the count of unread mail.
	Ready func(unread int)
	// Nudged is called when a nudge arrives, before the courier acts on it.
	Nudged func()
	// Tick is called at each look, so that its caller needs no timer, and asks
	// for another. Otherwise the next may wait for a Stir, or for Policy.Renew.
	Tick func() (again bool)
}

// Courier delivers one agent's mail. Its methods never block, may be called
// from any goroutine, before Run too, and take effect in the order called.
type Courier struct {
	config Config
	post   Post
	// inbox is drained by Run, which never waits for the transport.
	inbox   *queue.Queue[messages.Message]
	stirred chan struct{}
}

// New prepares a courier.
func New(config Config) *Courier {
	config.Policy.Recheck = cmp.Or(config.Policy.Recheck, time.Second)
	config.Policy.Renew = cmp.Or(config.Policy.Renew, bus.RenewEvery)
	if config.Locate == nil {
		config.Locate = directory.Open(config.Scope).FollowID(config.Agent).Box
	}
	if config.Log == nil {
		config.Log = func(string) {}
	}
	if config.Tick == nil {
		config.Tick = func() bool { return false }
	}
	post := Post{Locate: config.Locate, Transport: config.Transport, Alarm: alarm{config.Scope, config.Agent}}
	return &Courier{config: config, post: post, inbox: queue.New[messages.Message](), stirred: make(chan struct{}, 1)}
}

// Box returns the agent's box, wherever its folder is now.
func (c *Courier) Box() (bus.Box, error) { return c.config.Locate() }

// Received reports the session's receipt for a notice; proof says what it was.
func (c *Courier) Received(name bus.Name, proof string) {
	if bus.IsName(string(name)) {
		c.tell(messages.NoticeReceived{Name: messages.MailName(name), Proof: cmp.Or(proof, "receipt")})
	}
}

// Returned takes a receipt back. If the message is still unread, it is announced again.
func (c *Courier) Returned(name bus.Name) {
	c.tell(messages.NoticeReturned{Name: messages.MailName(name)})
}

// Working reports that a turn has begun. Nothing is resent until it ends.
func (c *Courier) Working() { c.tell(messages.SessionWorking{}) }

// Idle reports that a turn has ended. A notice with no receipt is then resent.
func (c *Courier) Idle() { c.tell(messages.SessionIdle{}) }

// Hold stops delivery until Lift is called with the same reason, or a nudge
// lifts it. Under HoldNoSession, presence is not refreshed either.
func (c *Courier) Hold(reason messages.HoldReason) { c.tell(messages.HoldRaised{Reason: reason}) }

// Lift ends a Hold, or the wait after a Held error.
func (c *Courier) Lift(reason messages.HoldReason) { c.tell(messages.HoldLifted{Reason: reason}) }

// Stir asks for a Tick soon.
func (c *Courier) Stir() {
	select {
	case c.stirred <- struct{}{}:
	default:
	}
}

func (c *Courier) tell(m messages.Message) { c.inbox.Post(m) }

// Run delivers until ctx ends, and then returns nil.
func (c *Courier) Run(ctx context.Context) error {
	fifo, unlock, err := claim(ctx, fifoPath(c.config.Scope, c.config.Agent), func() {
		c.config.Log("another courier delivers this agent's mail; waiting for it to end")
	})
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil
	default:
		return fmt.Errorf("cannot start the courier: %w", err)
	}
	defer unlock()
	var listener sync.WaitGroup
	listener.Go(func() { c.listen(fifo) })
	newLoop(c).run(ctx)
	_ = fifo.Close()
	listener.Wait()
	return nil
}

func (c *Courier) listen(fifo io.Reader) {
	signals := make([]byte, 512)
	for {
		n, err := fifo.Read(signals)
		if err != nil {
			return
		}
		if bytes.IndexByte(signals[:n], nudgeByte) < 0 {
			c.tell(messages.InboxPoked{})
			continue
		}
		if c.config.Nudged != nil {
			c.config.Nudged()
		}
		c.tell(messages.Nudged{Name: messages.MailName(bus.Real().NewName())})
	}
}
