package author

import (
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/sim/disk"
)

const mine = "// mine\n"

// A small apply that replaces, deletes and adds a file, and leaves one alone.
var (
	beforeEdit = fleet.without(at("older"))
	afterEdit  = beforeEdit.without(at("old")).with(texts{at("a"): worker("a", `role "new"`), "_templates/new": "x"})
	editedAt   = map[string]string{"replaced": at("a"), "deleted": at("old"), "added": "_templates/new", "left alone": at("lead")}
)

// editByHand saves a file in place if it can, which only its bytes give away.
func (w *world) editByHand(rel string) {
	editor := w.Process("editor")
	if editor.Overwrite(root+"/"+rel, []byte(mine)) != nil {
		w.write(root, texts{rel: mine})
	}
}

// wantKept checks that the hand edit is in place, or else where the receipt says.
func (w *world) wantKept(r ApplyReceipt, rel, when string) {
	w.t.Helper()
	files := w.read(root)
	if files[rel] == mine && len(r.Displaced) == 0 {
		return
	}
	if len(r.Displaced) != 1 || r.Displaced[0].Path != rel || files[strings.TrimPrefix(r.Displaced[0].Kept, root+"/")] != mine {
		w.t.Fatalf("%s: the edit of %s is lost; displaced: %v", when, rel, r.Displaced)
	}
	if !maps.Equal(w.content(), afterEdit) {
		w.t.Fatalf("%s: the edit is displaced, but the catalog is not the prepared one", when)
	}
}

// plainRenames is a filesystem whose rename takes no flags.
type plainRenames struct{ fsys.FS }

func (plainRenames) Exchange(_, _ string) error  { return syscall.EINVAL }
func (plainRenames) RenameNew(_, _ string) error { return syscall.EINVAL }

func TestAHandEditAtAnyStepOfAnApplyIsKept(t *testing.T) {
	for what, rel := range editedAt {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			base, displaced := newWorld(t, beforeEdit), 0
			req := base.prepare(afterEdit, false)
			for n := 0; ; n++ {
				w, steps := base.clone(), 0
				w.SetHook(func(disk.Step) error {
					if steps++; steps == n+1 {
						w.editByHand(rel)
					}
					return nil
				})
				r, _ := w.catalog().Apply(noWait, req)
				if w.SetHook(nil); steps <= n {
					break
				}
				if w.fenced() {
					var err error
					r, err = w.catalog().ResumeApply(noWait)
					must(t, err)
				}
				w.wantKept(r, rel, fmt.Sprint("step ", n))
				displaced += len(r.Displaced)
			}
			if displaced == 0 && what != "left alone" {
				t.Fatal("no edit came late enough to be displaced")
			}
		})
	}
}

// fencedWorld has an apply that died just after it raised its fence.
func fencedWorld(t *testing.T) *world {
	w := newWorld(t, beforeEdit)
	req := w.prepare(afterEdit, false)
	w.SetHook(func(step disk.Step) error {
		if step.Op == disk.Rename && strings.HasPrefix(step.Path, root+"/agents") {
			return disk.ErrKilled
		}
		return nil
	})
	wantError(t, errorOf(w.catalog().Apply(noWait, req)), "incomplete")
	w.SetHook(nil)
	w.Settle()
	return w
}

func TestAHandEditBehindTheFenceOutlivesAnInterruptedResume(t *testing.T) {
	for what, rel := range editedAt {
		for renames, wrap := range map[string]func(fsys.FS) fsys.FS{
			"exchange": func(f fsys.FS) fsys.FS { return f },
			"plain":    func(f fsys.FS) fsys.FS { return plainRenames{f} },
		} {
			t.Run(what+", "+renames, func(t *testing.T) {
				t.Parallel()
				base := fencedWorld(t)
				base.editByHand(rel)
				base.Settle()
				var r ApplyReceipt
				resume := func(c Catalog) (err error) {
					c.FS = wrap(c.FS)
					r, err = c.ResumeApply(noWait)
					return err
				}
				for _, cut := range []string{"a power cut", "a power cut, half kept", "a power cut, most kept"} {
					for n, reached := 0, true; reached; n++ {
						w := base.clone()
						if reached, _ = w.interrupt(n, faults[cut], resume); w.fenced() {
							must(t, resume(w.catalog()))
						} else if reached {
							r.Displaced = w.catalog().listDisplaced() // It died before its receipt.
						}
						w.wantKept(r, rel, fmt.Sprintf("%s at step %d", cut, n))
					}
				}
			})
		}
	}
}

func TestAResumeThatExpectsNothingKeepsEveryOldFile(t *testing.T) {
	w := fencedWorld(t)
	must(t, w.Process("setup").Remove(root+"/"+expectedFile))
	r, err := w.catalog().ResumeApply(noWait)
	must(t, err)
	kept := texts{}
	for _, d := range r.Displaced {
		kept[d.Path] = w.read(root)[strings.TrimPrefix(d.Kept, root+"/")]
	}
	if !maps.Equal(kept, beforeEdit.without(configFile, at("lead"))) || !maps.Equal(w.content(), afterEdit) {
		t.Fatalf("kept %v", kept)
	}
}
