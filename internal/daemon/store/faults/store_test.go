package faults

import (
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
)

func TestAnEndedEpisodeThatKeptItsNameSwallowsNoNewOne(t *testing.T) {
	now := func() time.Time { return time.Unix(1_800_000_000, 0) }
	d := disk.New(now)
	store := Open(bus.Bus{FS: d.Process("st2"), Now: now, Random: rand.New(rand.NewPCG(1, 2)).Uint64}, scope.Scope{Catalog: "/c", Host: "lab", State: "/s"})
	fault := messages.Fault{FaultKey: messages.FaultKey{Agent: "a", Kind: "crash"}}
	first, _, err := store.Raise(fault)
	if err != nil {
		t.Fatal(err)
	}
	store.Page([]messages.Episode{first}, func([]byte) error { return nil })
	d.SetHook(func(step disk.Step) error {
		if strings.HasSuffix(step.Path, "/ended") {
			return syscall.ENOSPC
		}
		return nil
	})
	if store.End(fault.FaultKey) == nil {
		t.Fatal("the episode was moved on a full disk")
	}
	d.SetHook(nil)
	second, repeat, err := store.Raise(fault)
	if err != nil || repeat || second.ID == first.ID || second.Told() {
		t.Errorf("the new occurrence is %+v, repeat %t, error %v", second, repeat, err)
	}
}
