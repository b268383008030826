package bus

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/sim/disk"
)

// rig is two agents on a fake disk, with a clock that the test moves.
type rig struct {
	*testing.T
	now  time.Time
	disk *disk.Disk
	rng  *rand.Rand
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, now: time.UnixMilli(1_790_000_000_000), rng: rand.New(rand.NewPCG(1, 2))}
	r.disk = disk.New(func() time.Time { return r.now })
	for _, dir := range []string{"/cat/dev", "/cat/lead"} {
		r.must(fsys.MkdirAll(r.bus().FS, dir, 0o755, true))
	}
	return r
}

// bus is a new process's view.
func (r *rig) bus() Bus {
	return Bus{FS: r.disk.Process("test"), Now: func() time.Time { return r.now }, Random: r.rng.Uint64}
}

func (r *rig) dev() Box { return r.bus().Agent("/cat/dev") }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(path, text string) {
	r.Helper()
	r.must(fsys.Replace(r.bus().FS, path, []byte(text), fsys.Write{Perm: 0o644}))
}

func (r *rig) send(key, body string) (Name, error) {
	b := r.bus()
	to, history := b.Agent("/cat/dev"), b.Agent("/cat/lead")
	sent, err := b.Send(Message{From: "box.lead", IdempotencyKey: key, Body: body}, Recipient{ID: "box.dev", Box: &to}, &history)
	return sent.Name, err
}

func (r *rig) bodies(p Place) []string {
	r.Helper()
	list, err := r.dev().List(p, WithBody)
	r.must(err)
	var bodies []string
	for _, m := range list {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func TestSendFailingAtEachStepLeavesOneWholeCopyAfterARetry(t *testing.T) {
	for _, fault := range []error{disk.ErrKilled, disk.Torn(9, syscall.ENOSPC)} {
		for failAt, struck := 0, true; struck; failAt++ {
			r := newRig(t)
			steps := 0
			r.disk.SetHook(func(s disk.Step) error {
				if steps++; steps-1 == failAt {
					return fault
				}
				return nil
			})
			_, _ = r.send("k", "whole\n")
			struck = steps > failAt
			r.disk.SetHook(nil)
			if got := r.bodies(Inbox); len(got) > 0 && !slices.Equal(got, []string{"whole\n"}) {
				t.Fatalf("%v at step %d shows %q", fault, failAt, got)
			}
			r.now = r.now.Add(time.Second)
			name, err := r.send("k", "whole\n")
			r.must(err)
			lead := r.bus().Agent("/cat/lead")
			names, err := lead.SentNames()
			r.must(err)
			coverage, err := lead.Coverage(names)
			r.must(err)
			if got := r.bodies(Inbox); !slices.Equal(got, []string{"whole\n"}) || coverage != (Coverage{Since: name.Sent()}) {
				t.Fatalf("%v at step %d, then a retry: inbox %q, history %+v", fault, failAt, got, coverage)
			}
		}
	}
}

func TestSendAndArchiveSurviveAPowerCut(t *testing.T) {
	r := newRig(t)
	name, err := r.send("k", "kept\n")
	r.must(err)
	r.disk.PowerCut(nil)
	if again, _ := r.send("k", "kept\n"); again != name || !slices.Equal(r.bodies(Inbox), []string{"kept\n"}) {
		t.Fatalf("after the cut: %s for %s, inbox %q", again, name, r.bodies(Inbox))
	}
	r.must(r.dev().Archive(name))
	r.disk.PowerCut(nil)
	if len(r.bodies(Inbox)) != 0 || len(r.bodies(Archive)) != 1 {
		t.Fatal("the archiving was undone")
	}
}

func TestTheArchiveOutranksTheInbox(t *testing.T) {
	r := newRig(t)
	box, m := r.dev(), Message{Name: someName, From: "a", Body: "first\n"}
	r.must(box.Deliver(m))
	r.must(box.Deliver(m))
	if n, err := box.Settle(); n != 1 || err != nil {
		t.Fatalf("settled %d: %v", n, err)
	}
	r.must(box.Deliver(m))
	for _, settle := range []func() error{
		func() error { return box.Archive(someName) },
		func() error { _, err := box.Settle(); return err },
		func() error { _, err := box.Names(Inbox); return err },
	} {
		r.write(box.file(Inbox, someName), "restored by sync")
		if place, _ := box.Where(someName); place != Archive {
			t.Fatalf("it is in the %s", place)
		}
		r.must(settle())
		if left, _ := fsys.Exists(box.bus.FS, box.file(Inbox, someName)); left || !slices.Equal(r.bodies(Archive), []string{"first\n"}) {
			t.Fatalf("inbox copy left: %t, archive %q", left, r.bodies(Archive))
		}
	}
}

func TestSyncLitterIsNoMail(t *testing.T) {
	r := newRig(t)
	r.must(r.dev().Deliver(Message{Name: someName, Body: "real\n"}))
	for _, name := range []string{
		".syncthing.1790000000001-aaaaaa.md.tmp", "~syncthing~1790000000001-aaaaaa.md.tmp", "1790000000001-aaaaaa.md.fabric-tmp",
		"1790000000001-aaaaaa.sync-conflict-20260901-101500-ABCDEFG.md", ".message.tmp-1", "1790000000001-AAAAAA.md", "179000000000a-aaaaaa.md",
	} {
		r.write(r.dev().Folder(Inbox)+"/"+name, "litter")
	}
	if got := r.bodies(Inbox); !slices.Equal(got, []string{"real\n"}) {
		t.Fatalf("listed %q", got)
	}
}

func TestNoWriteRecreatesADeletedAgent(t *testing.T) {
	r := newRig(t)
	box := r.bus().Agent("/cat/deleted")
	_, linkErr := box.AddLink(Link{URL: "x:y"})
	_, decisionErr := box.AppendDecision("d", "w")
	for i, err := range []error{
		box.Deliver(Message{Name: someName}), box.SetPresence(Busy), box.RefreshPresence(), box.WriteContext([]byte("x")),
		box.WriteReceipt(someName, "t", "p"), box.SetHold("draft"), box.SetObserved(Observed{State: HarnessIdle}),
		box.UpdateActivity(func(*Activity) {}), linkErr, decisionErr,
	} {
		if !errors.Is(err, ErrGone) {
			t.Errorf("write %d: %v", i, err)
		}
	}
	if back, _ := fsys.Exists(box.bus.FS, box.Dir()); back {
		t.Fatal("the folder is back")
	}
}

func TestAListingReadsAHeaderOfAnyLength(t *testing.T) {
	r := newRig(t)
	for length := 2010; length < 2050; length++ {
		m := Message{Name: r.bus().NewName(), From: "a", Subject: strings.Repeat("s", length), Tags: []string{"last"}, Body: strings.Repeat("b", 5000)}
		r.must(r.dev().Deliver(m))
		if got, err := r.dev().Read(Inbox, m.Name, HeaderOnly); err != nil || got.Subject != m.Subject || len(got.Tags) != 1 {
			t.Fatalf("a subject of %d bytes: %v", length, err)
		}
	}
}

func TestPresence(t *testing.T) {
	stamped := func(word string, age time.Duration) string {
		return fmt.Sprintf("%s\nv1 %d\n", word, 1_790_000_000_000-age.Milliseconds())
	}
	for _, c := range []struct {
		file             string
		wait             time.Duration
		reads, refreshed Presence
	}{
		{"", 0, Offline, Available},
		{"nonsense\n", 0, Offline, Offline},
		{"\ufeffbusy\r\n", 0, Busy, Busy},
		{"busy\n", StaleAfter, Unknown, Busy},
		{"dnd\n", StaleAfter - time.Second, DND, DND},
		{"dnd\n", StaleAfter, Unknown, Unknown},
		{stamped("away", 0), 0, Away, Away},
		{stamped("away", StaleAfter), 0, Unknown, Away},
		{stamped("dnd", StaleAfter), 0, Unknown, Unknown},
		{stamped("busy", -30*time.Second), 0, Busy, Busy},
		{stamped("busy", -2*time.Minute), 0, Unknown, Busy},
		{stamped("busy", -StaleAfter), StaleAfter, Unknown, Busy}, // The stamp is new, the file old.
		{stamped("busy", 0) + "more\n", 0, Unknown, Unknown},
		{"busy\nv2 1\n", 0, Unknown, Unknown},
		{"unknown\n", 0, Unknown, Unknown},
	} {
		r := newRig(t)
		r.write("/cat/dev/status", c.file)
		r.now = r.now.Add(c.wait)
		reads, _ := r.dev().Presence()
		r.must(r.dev().RefreshPresence())
		if refreshed, _ := r.dev().Presence(); reads != c.reads || refreshed != c.refreshed {
			t.Errorf("%q after %v reads %s, then %s; want %s, then %s", c.file, c.wait, reads, refreshed, c.reads, c.refreshed)
		}
	}
}

func TestObservedKeepsSinceAcrossRenewalsAndGoesStale(t *testing.T) {
	r := newRig(t)
	limited := Observed{State: HarnessRateLimited, Incarnation: "1"}
	r.must(r.dev().SetObserved(limited))
	first, _ := r.dev().Observed()
	r.now = r.now.Add(RenewEvery)
	r.must(r.dev().SetObserved(limited))
	if o, _ := r.dev().Observed(); o.Since != first.Since || o.WrittenAt == first.WrittenAt || !o.State.CannotAct() {
		t.Fatalf("renewed: %+v", o)
	}
	r.must(r.dev().SetObserved(Observed{State: HarnessActive, Ask: AskPermission, Incarnation: "1"}))
	r.now = r.now.Add(StaleAfter)
	if o, _ := r.dev().Observed(); o.State != HarnessUnknown || o.Since == first.Since || o.BlockedOn != "human" || o.Transitions != 2 {
		t.Fatalf("changed, then left alone: %+v", o)
	}
}

func TestProgress(t *testing.T) {
	r := newRig(t)
	box := r.dev()
	for _, step := range []struct {
		do   func() error
		want string
	}{
		{func() error { return nil }, "missing"},
		{func() error { return box.Deliver(Message{Name: someName}) }, "queued"},
		{func() error { return box.SetHold("draft") }, "held: draft"},
		{func() error { r.now = r.now.Add(StaleAfter); return nil }, "queued"}, // Its courier was killed.
		{func() error { return box.WriteReceipt(someName, "ding", "typed") }, "delivered: ding, typed"},
		{func() error { return box.WriteReceipt(someName, "ding", "again") }, "delivered: ding, typed"},
		{func() error { return box.Archive(someName) }, "archived"},
	} {
		r.must(step.do())
		if got, err := box.Progress(someName); err != nil || got.String() != step.want {
			t.Fatalf("got %s (%v), want %s", got, err, step.want)
		}
	}
}
