package fsys_test

import (
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/sim/disk"
)

const target, limit = "/d/file", 1 << 20

var durable = fsys.Write{Perm: 0o666, ExactPerm: true, Durable: true}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// replaceUntil replaces "old" by "new" on a fresh disk, where the nth step fails.
func replaceUntil(t *testing.T, n int, failure error) (d *disk.Disk, reached bool, err error) {
	d = disk.New(func() time.Time { return time.Unix(1, 0) })
	p, steps := d.Process("writer"), 0
	must(t, fsys.MkdirAll(p, "/d", 0o755, true))
	must(t, fsys.Publish(p, target, []byte("old"), durable))
	d.SetHook(func(disk.Step) error {
		if steps++; steps == n+1 {
			return disk.Torn(1, failure)
		}
		return nil
	})
	err = fsys.Replace(p, target, []byte("new"), durable)
	d.SetHook(nil)
	return d, steps > n, err
}

func TestAPowerCutLeavesTheOldFileOrTheNew(t *testing.T) {
	const outcomes = 1 << 4 // One bit for each thing that can be unsynced.
	for n, reached := 0, true; reached; n++ {
		for lucky := range outcomes {
			d, hit, err := replaceUntil(t, n, disk.ErrKilled)
			reached = hit
			bit := 0
			d.PowerCut(func() bool { bit++; return lucky>>(bit-1)&1 == 1 })
			data, _ := d.Process("reader").ReadFile(target, limit)
			info, _ := d.Process("reader").Stat(target)
			if string(data) != "new" && (string(data) != "old" || err == nil) || info.Mode != durable.Perm {
				t.Fatalf("step %d, survivors %b: %q with mode %v after %v", n, lucky, data, info.Mode, err)
			}
		}
	}
}

func TestAFailedWriteIsReportedAndLeavesNoTemporary(t *testing.T) {
	for n, reached := 0, true; reached; n++ {
		d, hit, err := replaceUntil(t, n, syscall.ENOSPC)
		reached = hit
		entries, _ := d.Process("reader").ReadDir("/d")
		if errors.Is(err, syscall.ENOSPC) != reached || len(entries) != 1 {
			t.Fatalf("step %d: %v, leaving %v", n, err, entries)
		}
	}
}

func TestReadersNeverSeePartOfAFile(t *testing.T) {
	dir := t.TempDir()
	path, spare := dir+"/file", dir+"/spare"
	versions := []string{strings.Repeat("a", 50_000), strings.Repeat("b", 9_000)}
	must(t, fsys.OS{}.Create(path, []byte(versions[0]), 0o600))
	must(t, fsys.OS{}.Create(spare, []byte(versions[1]), 0o600))
	var done atomic.Bool
	var reader sync.WaitGroup
	defer reader.Wait()
	defer done.Store(true)
	reader.Go(func() {
		for !done.Load() {
			if data, err := (fsys.OS{}).ReadFile(path, limit); string(data) != versions[0] && string(data) != versions[1] {
				t.Errorf("read %d bytes: %v", len(data), err)
				return
			}
		}
	})
	for i := range 200 {
		must(t, fsys.Replace(fsys.OS{}, path, []byte(versions[i%2]), fsys.Write{Perm: 0o600}))
		must(t, fsys.OS{}.Exchange(spare, path))
	}
}

func TestOneOfRacingPublishersWins(t *testing.T) {
	dir, won := t.TempDir(), make(chan byte, 16)
	var racers sync.WaitGroup
	for i := range byte(cap(won)) {
		racers.Go(func() {
			if err := fsys.Publish(fsys.OS{}, dir+"/file", []byte{i}, durable); err == nil {
				won <- i
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	data, err := fsys.OS{}.ReadFile(dir+"/file", 1)
	must(t, err)
	if entries, _ := (fsys.OS{}).ReadDir(dir); len(won) != 1 || data[0] != <-won || len(entries) != 1 {
		t.Errorf("there must be one winner, with its bytes and nothing else: %v", entries)
	}
}
