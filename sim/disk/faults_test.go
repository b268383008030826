package disk_test

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/sim/disk"
)

func text(d *disk.Disk, path string) string {
	data, err := d.Process("reader").ReadFile(path, 100)
	if err != nil {
		return "missing"
	}
	return string(data)
}

func TestPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	for want, synced := range map[string][]string{"missing": {"/f"}, "": {"/"}, "x": {"/f", "/"}} {
		d := newDisk()
		p := d.Process("writer")
		must(t, p.Create("/f", []byte("x"), 0o600))
		for _, path := range synced {
			must(t, p.Sync(path))
		}
		cut := d.Clone()
		cut.PowerCut(nil)
		if got := text(cut, "/f"); got != want || text(d, "/f") != "x" {
			t.Errorf("after syncing %v the file is %q, want %q", synced, got, want)
		}
	}
}

func TestDurableReplaceSurvivesACutAtEveryStep(t *testing.T) {
	for seed := range uint64(50) {
		d, random := newDisk(), rand.New(rand.NewPCG(seed, 0))
		p := d.Process("writer")
		must(t, p.Mkdir("/tmp", 0o700))
		must(t, p.Create("/f", []byte("old"), 0o600))
		d.Settle()
		afterCut := func() string {
			cut := d.Clone()
			cut.PowerCut(func() bool { return random.IntN(2) == 0 })
			return text(cut, "/f")
		}
		d.SetHook(func(s disk.Step) error {
			if got := afterCut(); got != "old" && got != "new" {
				t.Fatalf("seed %d: before %v the file is %q", seed, s, got)
			}
			return nil
		})
		must(t, fsys.Replace(p, "/f", []byte("new"), fsys.Write{Perm: 0o600, Durable: true, TempPrefix: "/tmp/t"}))
		if got := afterCut(); got != "new" {
			t.Fatalf("seed %d: the file is %q", seed, got)
		}
	}
}

func TestTornCreateLeavesAShortFile(t *testing.T) {
	d := newDisk()
	d.SetHook(func(disk.Step) error { return disk.Torn(2, syscall.ENOSPC) })
	wantErr(t, d.Process("writer").Create("/f", []byte("whole"), 0o600), syscall.ENOSPC)
	d.SetHook(nil)
	if got := text(d, "/f"); got != "wh" {
		t.Fatalf("the file is %q", got)
	}
}

func TestDeathFreesLocksAndEndsWrites(t *testing.T) {
	d := newDisk()
	p, heir := d.Process("writer"), d.Process("heir")
	_, err := p.Lock(fsys.NoWait(), "/lock", fsys.Exclusive)
	must(t, err)
	inherited := make(chan error)
	go func() {
		_, err := heir.Lock(context.Background(), "/lock", fsys.Exclusive)
		inherited <- err
	}()
	d.SetHook(func(s disk.Step) error {
		if s.Op == disk.Create {
			return disk.ErrKilled
		}
		return nil
	})
	wantErr(t, p.Create("/f", nil, 0o600), disk.ErrKilled)
	wantErr(t, p.Mkdir("/f", 0o700), disk.ErrKilled)
	must(t, <-inherited)
	_, err = heir.Stat("/f")
	wantErr(t, err, fs.ErrNotExist)
	if d.PowerCut(nil); !heir.Dead() {
		t.Fatal("a process outlived the power cut")
	}
}

func TestChangesAreReportedByRealPath(t *testing.T) {
	d := newDisk()
	p := d.Process("writer")
	must(t, p.Mkdir("/real", 0o700))
	must(t, p.Symlink("real/../real", "/link"))
	var heard []string
	d.OnChange(func(c disk.Change) { heard = append(heard, string(c.Op)+" "+c.Path+c.To) })
	must(t, fsys.Replace(p, "/link/f", nil, fsys.Write{Durable: true}))
	must(t, p.Overwrite("/link/f", []byte("x")))
	must(t, p.Remove("/link/f"))
	want := []string{"create /real/.tmp-1", "rename /real/.tmp-1/real/f", "write /real/f", "remove /real/f"}
	if !slices.Equal(heard, want) {
		t.Fatalf("heard %q", heard)
	}
}

func BenchmarkDurableReplace(b *testing.B) {
	p := newDisk().Process("writer")
	must(b, fsys.MkdirAll(p, "/catalog/agents/host/a", 0o700, true))
	for b.Loop() {
		_ = fsys.Replace(p, "/catalog/agents/host/a/status", []byte("busy"), fsys.Write{Durable: true})
	}
}
