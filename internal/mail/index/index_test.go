package index

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/dirlog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// counting counts what the index costs in the mail's folders.
type counting struct {
	fsys.OS
	listings, headers atomic.Int64
}

func (c *counting) ReadDir(path string) ([]fsys.Entry, error) {
	c.listings.Add(1)
	return c.OS.ReadDir(path)
}

func (c *counting) ReadHead(path string, n int) ([]byte, error) {
	c.headers.Add(1)
	return c.OS.ReadHead(path, n)
}

type cost struct{ listings, headers int64 }

// rig is one archive, in which each third message answers the first.
type rig struct {
	t     *testing.T
	scope scope.Scope
	dir   string
	// later is how long after the last change each look is.
	later time.Duration
}

func nameOf(n int) bus.Name { return bus.Name(fmt.Sprintf("%d-%06d.md", 1790000000000+n, n%100)) }

func letter(n int) []byte {
	m := bus.Message{From: "lead", Body: "Hello"}
	if n%3 == 1 {
		m.InReplyTo = nameOf(0)
	}
	data, _ := m.Encode()
	return data
}

func newRig(t *testing.T, messages int) *rig {
	r := &rig{t: t, scope: scope.Scope{Catalog: t.TempDir(), Host: "lab", State: t.TempDir()}}
	return r.another("dev", messages)
}

func (r *rig) another(agent string, messages int) *rig {
	other := *r
	other.dir = filepath.Join(r.scope.Catalog, agent)
	r.must(os.MkdirAll(filepath.Dir(other.path(0)), 0o700))
	for n := range messages {
		other.drop(2 * n)
	}
	return &other
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) path(n int) string { return r.dir + "/resources/archive/" + string(nameOf(n)) }

func (r *rig) drop(n int) { r.must(os.WriteFile(r.path(n), letter(n), 0o600)) }

// sync brings a file as a sync tool does: under another name, and with an old time.
func (r *rig) sync(n int) {
	temp, old := r.path(n)+".fabric-tmp", time.Unix(1e9, 0)
	r.must(os.WriteFile(temp, letter(n), 0o600))
	r.must(os.Chtimes(temp, old, old))
	r.must(os.Rename(temp, r.path(n)))
	r.must(os.Chtimes(filepath.Dir(temp), old, old))
}

func (r *rig) supervise() (stop func()) {
	var log dirlog.Log
	r.must(os.MkdirAll(r.scope.SupervisorDir(), 0o700))
	hangUp, err := control.Serve(r.scope, func(_ context.Context, q control.Request) control.Reply {
		return control.Reply{Arrived: log.Since(q.Folder, q.From)}
	})
	r.must(err)
	return func() {
		hangUp()
		log.Close()
	}
}

func (r *rig) use(ask func(*Folder)) cost {
	r.t.Helper()
	files := &counting{}
	b := bus.Bus{FS: files, Now: func() time.Time { return time.Now().Add(r.later) }}
	x := Open(r.scope, b)
	defer x.Close()
	folders, err := x.Of(b.Agent(r.dir).Archived())
	r.must(err)
	ask(folders[0])
	return cost{files.listings.Load(), files.headers.Load()}
}

// check compares each kind of answer with a reading of every file.
func (r *rig) check(when string) cost {
	r.t.Helper()
	all, err := bus.Real().Agent(r.dir).List(bus.Archive, bus.HeaderOnly)
	r.must(err)
	expect := func(what string, holds func(bus.Message) bool) func([]bus.Name, error) {
		return func(got []bus.Name, err error) {
			var want []bus.Name
			for _, m := range all {
				if holds(m) {
					want = append(want, m.Name)
				}
			}
			if err != nil || !slices.Equal(got, want) {
				r.t.Fatalf("%s, %s gives %v, %v\nand not %v", when, what, got, err, want)
			}
		}
	}
	return r.use(func(f *Folder) {
		expect("Replies", func(m bus.Message) bool { return m.InReplyTo == nameOf(0) })(f.Replies(nameOf(0)))
		expect("WithID", func(m bus.Message) bool { return m.Name.ID() == "000004" })(f.WithID("000004"))
		expect("First", func(m bus.Message) bool { return m.Name == all[0].Name })(f.First())
		expect("Since", func(m bus.Message) bool { return m.Name > nameOf(6) })(f.Since(nameOf(6).Sent()))
	})
}

func (r *rig) costs(when string, want cost) {
	r.t.Helper()
	if got := r.check(when); got != want {
		r.t.Errorf("%s, a look costs %+v and not %+v", when, got, want)
	}
}

func (r *rig) stored() []string {
	files, err := filepath.Glob(Dir(r.scope) + "/*")
	r.must(err)
	return files
}

func TestOnlyWhatIsNewIsRead(t *testing.T) {
	r := newRig(t, 600)
	r.costs("at first", cost{1, 600})
	r.drop(7)
	r.costs("after a drop", cost{1, 1})
	r.sync(1)
	r.costs("after a sync", cost{1, 1})
	r.must(os.Remove(r.path(0)))
	r.must(os.Remove(r.path(7)))
	r.later = time.Minute
	r.costs("after a deletion", cost{1, 0})
	r.costs("at rest", cost{})
}

func TestASupervisorSparesTheListing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only inotify names what has arrived")
	}
	r := newRig(t, manyMessages)
	r.check("at first")
	stop := r.supervise()
	r.costs("before it watches", cost{1, 0})
	r.drop(7)
	r.sync(1)
	r.costs("after a drop and a sync", cost{0, 2})
	for n := range 100 {
		r.drop(5000 + n)
	}
	r.costs("after enough for a new table", cost{0, 100})
	r.must(os.Remove(r.path(4)))
	r.costs("after a deletion", cost{1, 0})

	stop()
	r.drop(13)
	defer r.supervise()()
	r.costs("after a restart", cost{1, 1})
	r.must(os.Rename(r.dir, r.dir+".old"))
	r.another("dev", 30)
	r.costs("in another folder of that name", cost{1, 1})
}

func TestAFileThatArrivesWithinATickIsFound(t *testing.T) {
	r := newRig(t, 20)
	stamp, err := fsys.OS{}.Stat(filepath.Dir(r.path(0)))
	r.must(err)
	for n := range 2 {
		f := &Folder{Collection: bus.Real().Agent(r.dir).Archived(), stem: Dir(r.scope) + "/one"}
		r.must(f.refresh(stamp, time.Unix(1, stamp.Changed), nil))
		if f.size() != 20+n {
			t.Errorf("look %d finds %d messages", n, f.size())
		}
		f.save()
		r.drop(1)
	}
}

func TestAFileThatIsWrittenInPlaceIsReadAgain(t *testing.T) {
	r := newRig(t, 20)
	r.later = time.Minute
	for _, size := range []int{0, len("---\nfrom: lead\n"), len(letter(1))} {
		r.must(os.WriteFile(r.path(1), letter(1)[:size], 0o600))
		r.check(fmt.Sprint("with ", size, " bytes"))
	}
	r.costs("once it is whole", cost{})
}

func TestDamageChangesNoAnswer(t *testing.T) {
	for messages, stride := range map[int]int{20: 23, 600: 4999} {
		r := newRig(t, messages)
		r.check("at first")
		r.drop(1)
		r.later = time.Minute
		r.check("with a recent message")
		whole := map[string][]byte{}
		for _, path := range r.stored() {
			whole[path], _ = os.ReadFile(path)
		}
		if len(whole) != 2 {
			t.Fatalf("the index is %v", r.stored())
		}
		for path, data := range whole {
			damaged := [][]byte{nil, {}, data[:len(data)/2], make([]byte, len(data)), slices.Concat(data[rowBytes:], data[:rowBytes])}
			for at := 0; at < len(data); at += min(stride, len(data)/40) {
				flipped := slices.Clone(data)
				flipped[at] ^= 1
				damaged = append(damaged, flipped)
			}
			for i, content := range damaged {
				for path, data := range whole {
					r.must(os.WriteFile(path, data, 0o600))
				}
				if r.must(os.Remove(path)); content != nil {
					r.must(os.WriteFile(path, content, 0o600))
				}
				r.check(fmt.Sprint("with damage ", i, " to the ", filepath.Ext(path)))
				r.check("once it has been found")
				r.costs("afterwards", cost{})
			}
		}
	}
}

func TestAnIndexIsPrivateAndGoesWithItsMail(t *testing.T) {
	r := newRig(t, 100)
	r.check("at first")
	size := func() (total int64) {
		for _, path := range append(r.stored(), Dir(r.scope)) {
			info, err := os.Stat(path)
			if r.must(err); info.Mode()&0o077 != 0 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			} else if info.Mode()&fs.ModeDir == 0 {
				total += info.Size()
			}
		}
		return total
	}
	for _, left := range []int{100, 20, 0} {
		for n := left; n < 100; n++ {
			r.must(fsys.Discard(fsys.OS{}, r.path(2*n)))
		}
		if r.check("with fewer"); size() > int64(left*3*rowBytes) {
			t.Errorf("the index of %d messages has %d bytes", left, size())
		}
	}
	r.another("dev", 20).check("refilled")
	r.must(os.RemoveAll(r.dir))
	r.must(os.WriteFile(Dir(r.scope)+"/.tmp-1", nil, 0o600))
	if r.another("lead", 20).check("elsewhere"); len(r.stored()) != 2 {
		t.Errorf("one folder has the files %v", r.stored())
	}
}

func TestWithNowhereToKeepItOnlyAThreadReadsHeaders(t *testing.T) {
	r := newRig(t, 50)
	r.must(os.WriteFile(Dir(r.scope), nil, 0o600))
	r.costs("at first", cost{1, 50})
	if got := r.use(func(f *Folder) { _, _ = f.WithID("000004") }); got != (cost{1, 0}) {
		t.Errorf("a short ID costs %+v", got)
	}
}
