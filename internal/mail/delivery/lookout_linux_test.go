package delivery

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/actors/courier"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages/bus"
)

func newRestingRig(t *testing.T) *rig {
	if !fsys.ReportsEveryChange(t.TempDir()) {
		t.Skip("the temporary folder cannot be watched")
	}
	r := newRig(t, courier.Policy{Recheck: time.Millisecond})
	r.awaitRest()
	return r
}

// awaitRest waits for the looks to cease. A courier that polls takes several between two of these tries.
func (r *rig) awaitRest() {
	r.Helper()
	var last, same int64
	testkit.Eventually(r, "the courier rests", func() bool {
		if now := r.looks.Load(); now != last {
			last, same = now, 0
		}
		same++
		return last > 0 && same > 5
	})
}

func (r *rig) exchangeWithNoPoke() {
	r.Helper()
	name := r.deliver("dropped")
	if n := r.next(); n.Name != name {
		r.Fatalf("got %+v", n)
	}
	r.Received(name, "event")
	r.awaitState(name, "delivered: test, event")
	r.awaitRest()
}

func TestARestingCourierFindsMailWhateverHappensToItsFolders(t *testing.T) {
	r := newRestingRig(t)
	r.exchangeWithNoPoke() // There was no inbox yet.
	r.exchangeWithNoPoke()
	inbox := r.box().Folder(bus.Inbox)
	for i, folder := range []string{inbox, filepath.Dir(inbox), r.dir} {
		away := filepath.Join(t.TempDir(), strconv.Itoa(i))
		r.must(errors.Join(os.Rename(folder, away), os.CopyFS(folder, os.DirFS(away))))
		r.awaitRest()
		r.exchangeWithNoPoke()
	}
	moved := r.scope.Catalog + "/moved"
	r.must(os.Rename(r.dir, moved))
	r.dir = moved
	r.exchangeWithNoPoke()
}

func TestALookoutRefusesWhatCouldChangeUnseen(t *testing.T) {
	root := t.TempDir()
	if err := os.Symlink(t.TempDir(), root+"/link"); err != nil {
		t.Fatal(err)
	}
	l := newLookout(entryCreated, func() {})
	defer l.close()
	for _, paths := range []string{root + " " + root + "/link/inbox", root + " " + t.TempDir(), root + " ", "/proc /proc/inbox"} {
		if root, inbox, _ := strings.Cut(paths, " "); l.watch(root, inbox) {
			t.Errorf("%q is watched from %s", inbox, root)
		}
	}
}

func TestAStirWakesARestingCourier(t *testing.T) {
	r := newRestingRig(t)
	before := r.looks.Load()
	r.Stir()
	testkit.Eventually(t, "it looks", func() bool { return r.looks.Load() > before })
}
