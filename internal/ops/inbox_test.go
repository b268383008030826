package ops

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func TestOfSeveralAnswersToAMessageOneIsTaken(t *testing.T) {
	s := scope.Scope{Catalog: t.TempDir(), Host: "lab", State: t.TempDir()}
	dir := filepath.Join(s.Catalog, "agents", "lab", "dev")
	item := messages.Item{ID: "k3m9xa", Kind: messages.MessageItem, Agent: "lab.dev", Host: "lab", Since: time.Now(), Detail: "Ship it?"}
	if err := errors.Join(
		os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/agent.kdl", []byte(`agent { command "exec cat"; }`), 0o600), inbox.Open(bus.Real(), s).Put(item),
	); err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	var taken atomic.Int32
	for _, action := range []fleet.Action{fleet.Reply, fleet.Done, fleet.Reply, fleet.Reply, fleet.Done, fleet.Reply} {
		all.Go(func() {
			if _, err := (Inbox{scope: s}).Answer(t.Context(), item.ID, action, "Yes."); err == nil {
				taken.Add(1)
			}
		})
	}
	all.Wait()
	if sent, _ := bus.Real().Agent(dir).Names(bus.Inbox); taken.Load() != 1 || len(sent) > 1 {
		t.Errorf("%d answers were taken, and %d replies sent", taken.Load(), len(sent))
	}
}
