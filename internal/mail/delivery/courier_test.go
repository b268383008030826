package delivery

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/st2/st2/actors/courier"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func TestMain(m *testing.M) {
	// A fault is relayed by a helper, and the first helper starts the process's one reaper.
	_, _ = proc.Helper{Argv: []string{"true"}, Limit: testkit.Patience}.RunWholeStdout(context.Background())
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent())
}

// rig is one agent on the real filesystem, whose transport is a channel.
type rig struct {
	*testing.T
	*Courier
	scope   scope.Scope
	dir     string
	notices chan Notice
	// looks counts the courier's looks.
	looks atomic.Int64
}

func (r *rig) Name() string { return "test" }

func (r *rig) Find(context.Context, Notice) (string, error) { return "", nil }

func (r *rig) Send(_ context.Context, n Notice) (string, error) {
	r.notices <- n
	return "", nil
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T, policy courier.Policy) *rig {
	root, err := scope.Catalog(t.TempDir())
	r := &rig{T: t, scope: scope.Scope{Catalog: root, Host: "box", State: t.TempDir()}, dir: root + "/dev", notices: make(chan Notice, 16)}
	r.must(errors.Join(err, os.Mkdir(r.dir, 0o755)))
	r.declare(`agent "dev" { id "d-1"; host "box"; command "cat" }`)
	ready := make(chan struct{})
	policy.Retry = time.Hour
	r.Courier = New(Config{Scope: r.scope, Agent: "d-1", Transport: r, Policy: policy, Ready: func(int) { close(ready) },
		Tick: func() bool { r.looks.Add(1); return false }})
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- r.Courier.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		r.must(<-done)
	})
	<-ready
	return r
}

func (r *rig) declare(text string) { r.must(os.WriteFile(r.dir+"/agent.kdl", []byte(text), 0o644)) }

func (r *rig) box() bus.Box { return bus.Real().Agent(r.dir) }

func (r *rig) deliver(subject string) bus.Name {
	name := bus.Real().NewName()
	r.must(r.box().Deliver(bus.Message{Name: name, From: "lead", Subject: subject, Body: "the body"}))
	return name
}

func (r *rig) next() Notice {
	r.Helper()
	select {
	case n := <-r.notices:
		return n
	case <-time.After(testkit.Patience):
		r.Fatal("no notice came")
		return Notice{}
	}
}

func (r *rig) awaitState(name bus.Name, want string) {
	r.Helper()
	testkit.Eventually(r, "the message is "+want, func() bool {
		p, _ := r.box().Progress(name)
		return p.String() == want
	})
}

// exchange takes one message all the way, with a poke.
func (r *rig) exchange() {
	r.Helper()
	name := r.deliver("hello")
	if !Poke(r.scope, "d-1") {
		r.Fatal("no courier listens")
	}
	if n := r.next(); n.Name != name || n.Message.Subject != "hello" {
		r.Fatalf("got %+v", n)
	}
	r.awaitState(name, "queued")
	r.Received(name, "event")
	r.awaitState(name, "delivered: test, event")
}

func TestACourierFollowsItsAgentThroughEditsAndMoves(t *testing.T) {
	r := newRig(t, courier.Policy{Recheck: time.Hour})
	r.exchange()
	r.declare(`agent "dev" {`)
	r.exchange()
	r.declare(`agent "dev" { id "d-1"; host "box"; command "cat" }`)

	// Another agent takes over the folder's old name.
	old, moved := r.dir, r.scope.Catalog+"/moved"
	r.must(errors.Join(os.Rename(old, moved), os.Mkdir(old, 0o755)))
	r.declare(`agent "dev2" { id "d-2"; host "box"; command "cat" }`)
	r.deliver("for the other agent")
	r.dir = moved
	r.exchange()
}

func TestMailThatComesBySyncNeedsNoPoke(t *testing.T) {
	r := newRig(t, courier.Policy{Recheck: 10 * time.Millisecond})
	if name := r.deliver("synced"); r.next().Name != name {
		t.Fatal("another notice came")
	}
}

func TestHeldMailIsAFaultUntilANudgeReleasesIt(t *testing.T) {
	r := newRig(t, courier.Policy{Recheck: 10 * time.Millisecond, Overdue: time.Millisecond})
	lasting := func() []messages.Episode {
		episodes, err := faults.Open(bus.Real(), r.scope).Lasting()
		r.must(err)
		return episodes
	}
	r.Hold(messages.HoldLoggedOut)
	name := r.deliver("waiting")
	r.awaitState(name, "held: logged out")
	testkit.Eventually(t, "a fault is raised", func() bool { return len(lasting()) == 1 })
	if f := lasting()[0].Fault; f.Class != messages.DeliveryFault || !strings.Contains(f.Cause, "logged out") {
		t.Fatalf("raised %+v", f)
	}
	r.must(Nudge(r.scope, "d-1"))
	if r.next().Name != name {
		t.Fatal("another notice came")
	}
	r.awaitState(name, "queued")
}

func TestTheFIFOIsPrivateAndTellsWhenNobodyListens(t *testing.T) {
	r := newRig(t, courier.Policy{})
	fifo := fifoPath(r.scope, "d-1")
	for _, path := range []string{fifo, filepath.Dir(fifo)} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if err := Nudge(r.scope, "other"); Poke(r.scope, "other") || !errors.Is(err, ErrNoCourier) {
		t.Errorf("nudging nobody: %v", err)
	}
}

func TestANoticeIsOneBoundedLineWithoutTheBody(t *testing.T) {
	n := Notice{Kind: messages.MailNotice, Name: "1790000000000-k3m9xa.md", Message: bus.Message{
		Subject: "a\x1b[201~\r\n\tb\u009bc " + strings.Repeat("é", 200), Body: "secret",
	}}
	want := "[DING] new st2 message: [id:k3m9xa] a [201~ b c " + strings.Repeat("é", 148) + " (from unknown); check your inbox"
	if got := n.Text(); got != want {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

func TestASecondCourierWaits(t *testing.T) {
	r := newRig(t, courier.Policy{})
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var said string
	r.must(New(Config{
		Scope: r.scope, Agent: "d-1", Transport: r,
		Log:   func(line string) { said = line; stop() },
		Ready: func(int) { stop() },
	}).Run(ctx))
	if !strings.Contains(said, "another courier") {
		t.Fatalf("the second courier said %q", said)
	}
}
