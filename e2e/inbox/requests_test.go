package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// puppet is a driver whose Session the test reports to.
type puppet struct {
	harness.Driver
	*harness.Session
	home     *testkit.Home
	t        *testing.T
	watching chan struct{}
	answers  chan messages.Answer
	stop     func()
}

func (p *puppet) Launch(context.Context, harness.Start) (harness.Command, error) {
	return harness.Command{Argv: []string{"sh", "-c", `until rm "$0" 2>/dev/null; do sleep 0.05; done`, filepath.Join(p.home.Dir, "stop")}}, nil
}

func (p *puppet) Watch(context.Context) error { close(p.watching); return nil }
func (p *puppet) Hears() bool                 { return true }

func newHome(t *testing.T) *testkit.Home {
	h := testkit.NewHome(t)
	h.Write("cat/dev/agent.kdl", `agent "dev" { id "d1"; host "lab"; argv "true"; }`)
	h.Run("st2", "hooks", "install")
	t.Setenv("XDG_STATE_HOME", filepath.Join(h.Dir, "state"))
	return h
}

func launch(t *testing.T, h *testkit.Home) *puppet {
	p := &puppet{home: h, t: t, watching: make(chan struct{}), answers: make(chan messages.Answer, 16)}
	root, _ := filepath.EvalSymlinks(h.Catalog)
	ended := make(chan error, 1)
	go func() {
		_, err := harness.Run(harness.Config{Scope: scope.NewScope(root, "lab"), Agent: "d1", Task: "d1", Argv: []string{"puppet"}},
			func(s *harness.Session) harness.Driver { p.Session = s; return p })
		ended <- err
	}()
	select {
	case <-p.watching:
	case err := <-ended:
		t.Fatal(err)
	}
	p.stop = sync.OnceFunc(func() {
		h.Write("stop", "")
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(p.stop)
	p.Working()
	return p
}

func (p *puppet) ask(ask bus.Ask, detail string, failure error) fleet.Item {
	p.OpenRequest(harness.Request{Key: "k", Ask: ask, Tool: "Bash", Detail: detail, Answer: func(_ context.Context, a messages.Answer) error {
		p.answers <- a
		return failure
	}})
	p.Asking(ask)
	return p.items(1)[0]
}

func (p *puppet) items(n int) (items []fleet.Item) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.home.Run("st2", "inbox", "--json", "--host", "lab")), &items); err != nil || len(items) != n {
		p.t.Fatalf("the inbox has %+v (%v), want %d items", items, err, n)
	}
	return items
}

// expect runs a subcommand on an item, and requires that it says want.
func (p *puppet) expect(want, verb string, item fleet.Item, more ...string) {
	p.t.Helper()
	out, _ := p.home.Command("st2", append([]string{"inbox", "--host", "lab", verb, string(item.ID)}, more...)...).CombinedOutput()
	if !strings.Contains(string(out), want) {
		p.t.Fatalf("%s says %q, want %q", verb, out, want)
	}
}

func (p *puppet) answered(n int) {
	p.t.Helper()
	if len(p.answers) != n {
		p.t.Fatalf("the harness has %d answers, want %d", len(p.answers), n)
	}
}

func TestAnAnswerIsUsedOnceForWhatWasShown(t *testing.T) {
	p := launch(t, newHome(t))
	item := p.ask(bus.AskPermission, "ls \x1b[2K\u202e\nrm -rf /work", nil)
	if item.Summary != "Bash: ls <U+001B>[2K<U+202E> [+12 bytes]" || item.Address != "dev" || item.Kind != messages.PermissionItem {
		t.Fatalf("the item is %+v", item)
	}
	p.expect("  | rm -rf /work\n", "show", item)
	p.expect("approve or deny", "reply", item, "-m", "yes")
	p.expect("on the host lab", "approve", item, "--host", "desk")
	agent := p.home.Command("st2", "inbox", "approve", string(item.ID), "--host", "lab")
	agent.Env = append(agent.Env, "ST_AGENT=d1")
	if out, err := agent.CombinedOutput(); err == nil || !strings.Contains(string(out), "only a person") {
		t.Fatalf("an agent is told %q", out)
	}
	p.answered(0)

	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() { _ = p.home.Command("st2", "inbox", "approve", string(item.ID), "--host", "lab").Run() })
	}
	racers.Wait()
	p.answered(1)
	p.items(0)
	if history := p.home.Run("st2", "history", "--host", "lab"); strings.Count(history, "approved") != 1 || strings.Contains(history, "rm -rf") {
		t.Fatal("the history is", history)
	}

	<-p.answers
	p.expect("denied", "deny", p.ask(bus.AskPermission, "ls", nil), "-m", "Not now.")
	p.expect("replied", "reply", p.ask(bus.AskQuestion, "Which?", nil), "-m", "Both.")
	if deny, reply := <-p.answers, <-p.answers; deny.Decision != messages.Deny || deny.Text != "Not now." || reply.Text != "Both." {
		t.Fatal("the harness got", deny, reply)
	}
}

func TestALateAnswerApprovesNothing(t *testing.T) {
	h := newHome(t)
	p := launch(t, h)
	first := p.ask(bus.AskPermission, "ls", nil)
	path := filepath.Join(h.Catalog, "_inbox", string(first.ID)+".item")
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// A sync can bring an item back, so it is the driver that must refuse.
	refused := func() {
		t.Helper()
		p.ask(bus.AskPermission, "ls", nil)
		p.expect("no item", "approve", first)
		h.Write("cat/_inbox/"+filepath.Base(path), string(stored))
		p.expect(requests.ErrOver.Error(), "approve", first)
		p.answered(0)
		_ = os.Remove(path)
	}
	p.EndRequest("k")
	p.items(0)
	refused()
	p.stop()
	p.items(0)
	p = launch(t, h)
	refused()

	p.ask(bus.AskPermission, "rm -rf /work", nil)
	h.Run("sh", "-c", `sed -i.bak 's/rm -rf/ls/' "$CATALOG"/_inbox/*.item`)
	if out, _ := h.Command("st2", "inbox", "--host", "lab").CombinedOutput(); !strings.Contains(string(out), "has been changed") {
		t.Fatalf("a forged item is listed as %q", out)
	}
}

func TestAWaitWithNoNativeAnswerNamesAttach(t *testing.T) {
	p := launch(t, newHome(t))
	p.Asking(bus.AskReview)
	p.expect("st2 attach dev", "reply", p.items(1)[0], "-m", "Fine.")
	p.Working()
	p.items(0)

	p.expect("link is down", "approve", p.ask(bus.AskPermission, "ls", errors.New("the link is down")))
	p.expect("st2 attach dev", "approve", p.items(1)[0])
	p.answered(1)
	p.Idle()
	p.items(0)
}
