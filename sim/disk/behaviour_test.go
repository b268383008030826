package disk_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/sim/disk"
)

// linking is a filesystem with the calls that only tests make.
type linking interface {
	fsys.FS
	Symlink(target, path string) error
	Link(existing, path string) error
}

type realFS struct{ fsys.OS }

func (realFS) Symlink(target, path string) error { return os.Symlink(target, path) }
func (realFS) Link(existing, path string) error  { return os.Link(existing, path) }

func newDisk() *disk.Disk { return disk.New(func() time.Time { return time.Unix(1, 0) }) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func realDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func onBoth(t *testing.T, test func(t *testing.T, f linking, dir string)) {
	t.Run("real", func(t *testing.T) { test(t, realFS{}, realDir(t)) })
	t.Run("fake", func(t *testing.T) {
		p := newDisk().Process("test")
		must(t, p.Mkdir("/d", 0o755))
		test(t, p, "/d")
	})
}

func TestReadsKeepToTheirLimits(t *testing.T) {
	onBoth(t, func(t *testing.T, f linking, dir string) {
		for _, size := range []int{0, 1, 4095, 4096, 4097, 100_000} {
			path, text := fmt.Sprint(dir, "/", size), strings.Repeat("0123456", size)[:size]
			must(t, f.Create(path, []byte(text), 0o600))
			whole, err := f.ReadFile(path, size)
			must(t, err)
			head, err := f.ReadHead(path, size/2)
			must(t, err)
			if string(whole) != text || string(head) != text[:size/2] {
				t.Fatalf("read %d and %d bytes of %d", len(whole), len(head), size)
			}
			if size > 0 {
				_, err = f.ReadFile(path, size-1)
				wantErr(t, err, fsys.ErrTooLarge)
			}
		}
	})
}

func TestWholeFileWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, f linking, dir string) {
		path, how := dir+"/a/b/file", fsys.Write{Perm: 0o666, ExactPerm: true, Durable: true}
		must(t, fsys.MkdirAll(f, dir+"/a/b", 0o755, true))
		must(t, fsys.Publish(f, path, []byte("one"), how))
		before, _ := f.Stat(path)
		wantErr(t, fsys.Publish(f, path, []byte("two"), how), fs.ErrExist)
		must(t, fsys.Replace(f, path, []byte("three"), how))
		after, _ := f.Stat(path)
		entries, _ := f.ReadDir(dir + "/a/b")
		if after.Inode == before.Inode || after.Mode != 0o666 || after.Size != 5 || len(entries) != 1 {
			t.Fatalf("%+v became %+v among %v", before, after, entries)
		}
		must(t, f.Symlink(dir+"/a", dir+"/link"))
		must(t, fsys.RemoveAll(f, dir+"/link"))
		must(t, f.Sync(path))
		must(t, fsys.RemoveAll(f, dir+"/a"))
		wantErr(t, f.Sync(dir+"/a"), fs.ErrNotExist)
	})
}

func TestLocks(t *testing.T) {
	onBoth(t, func(t *testing.T, f linking, dir string) {
		path := dir + "/lock"
		first, err := f.Lock(fsys.NoWait(), path, fsys.Shared)
		must(t, err)
		second, err := f.Lock(fsys.NoWait(), path, fsys.Shared)
		must(t, err)
		if info, _ := f.Stat(path); info.Mode != 0o600 {
			t.Fatalf("the lock's mode is %v", info.Mode)
		}
		first()
		_, err = f.Lock(fsys.NoWait(), path, fsys.Exclusive)
		wantErr(t, err, fsys.ErrLocked)
		go second()
		_, err = f.Lock(context.Background(), path, fsys.Exclusive)
		must(t, err)
		must(t, f.Rename(path, dir+"/moved"))
		brief, cancel := context.WithTimeout(context.Background(), time.Millisecond)
		defer cancel()
		_, err = f.Lock(brief, dir+"/moved", fsys.Shared)
		wantErr(t, err, fsys.ErrLocked)
		_, err = f.Lock(fsys.NoWait(), dir+"/no/lock", fsys.Shared)
		wantErr(t, err, fs.ErrNotExist)
	})
}

// operations each report what a caller could see.
var operations = []func(f linking, a, b string) (any, error){
	func(f linking, a, b string) (any, error) { return nil, f.Mkdir(a, 0o700) },
	func(f linking, a, b string) (any, error) { return nil, f.Create(a, []byte(b), 0o600) },
	func(f linking, a, b string) (any, error) { return nil, f.Rename(a, b) },
	func(f linking, a, b string) (any, error) { return nil, f.RenameNew(a, b) },
	func(f linking, a, b string) (any, error) { return nil, f.Exchange(a, b) },
	func(f linking, a, b string) (any, error) { return nil, f.Remove(a) },
	func(f linking, a, b string) (any, error) { return nil, f.Symlink(b, a) },
	func(f linking, a, b string) (any, error) { return nil, f.Symlink("./"+filepath.Base(b), a) },
	func(f linking, a, b string) (any, error) { return nil, f.Link(a, b) },
	func(f linking, a, b string) (any, error) { return nil, f.Chmod(a, 0o750) },
	func(f linking, a, b string) (any, error) { return f.ReadFile(a, 1000) },
	func(f linking, a, b string) (any, error) { return f.ReadDir(a) },
	func(f linking, a, b string) (any, error) { return f.Resolve(a) },
	func(f linking, a, b string) (any, error) {
		info, err := f.Stat(a)
		if info.Mode.IsDir() {
			return info.Mode, err
		}
		return fmt.Sprint(info.Mode, info.Size, info.Links), err
	},
	func(f linking, a, b string) (any, error) {
		info, err := f.Lstat(a)
		return info.Mode.Type(), err
	},
}

func TestFakeAgreesWithTheKernel(t *testing.T) {
	dir := realDir(t) + "/tree"
	paths := rapid.SampledFrom([]string{"/a", "/b", "/c", "/a/a", "/a/b", "/b/a", "/a/a/b", "//b"})
	rapid.Check(t, func(t *rapid.T) {
		fake := newDisk().Process("test")
		must(t, os.RemoveAll(dir))
		must(t, os.Mkdir(dir, 0o700))
		must(t, fsys.MkdirAll(fake, dir, 0o700, false))
		for range 60 {
			op := rapid.IntRange(0, len(operations)-1).Draw(t, "op")
			a, b := dir+paths.Draw(t, "a"), dir+paths.Draw(t, "b")
			want, realErr := operations[op](realFS{}, a, b)
			got, fakeErr := operations[op](fake, a, b)
			// With two bad paths, which one is blamed is the kernel's own affair.
			_, err := os.Lstat(a)
			errno, exact := errors.AsType[syscall.Errno](realErr)
			if (realErr == nil) != (fakeErr == nil) || exact && err == nil && op != 2 && !errors.Is(fakeErr, errno) {
				t.Fatalf("the kernel says %v, the fake %v", realErr, fakeErr)
			}
			if diff := cmp.Diff(want, got); realErr == nil && diff != "" {
				t.Fatal(diff)
			}
		}
	})
}
