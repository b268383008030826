package author

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/disk"
)

// writer sets a world up and returns the command to interrupt.
type writer func(w *world) func(Catalog) error

func applying(before, after texts, raw bool) writer {
	return func(w *world) func(Catalog) error {
		w.write(root, before)
		req := w.prepare(after, raw)
		return func(c Catalog) error { return errorOf(c.Apply(noWait, req)) }
	}
}

func onFleet(more texts, run func(w *world, c Catalog) error) writer {
	return func(w *world) func(Catalog) error {
		w.write(root, fleet.with(state).with(more))
		return func(c Catalog) error { return run(w, c) }
	}
}

var reshaped = fleet.without(at("old"), at("older")).with(texts{
	configFile: `catalog { pty-root "/pty"; archive-after "1d"; }`,
	at("a"):    worker("a", `workspace ".workspace"`), "agents/h/a/notes/now": "a folder", "agents/h/a/tools*": "a file",
	at("b"): worker("b"), "agents/h/b/run*": "#!/bin/sh", "_templates/new": "x",
})

func crowd(children ...string) texts {
	files := maps.Clone(fleet)
	for i := range maxSingleFlushes {
		files[at(fmt.Sprint("w", i))] = worker(fmt.Sprint("w", i), children...)
	}
	return files
}

var writers = map[string]writer{
	"rename": onFleet(nil, func(_ *world, c Catalog) error { return errorOf(c.Set(noWait, Target{Ref: "a"}, Name, new("A"))) }),
	"retire": onFleet(texts{generationFile: "41\n"}, func(_ *world, c Catalog) error {
		return errorOf(c.SetDesiredState(noWait, Target{Ref: "a"}, spec.Desired{State: spec.Retired, Reason: "Done"}, nil))
	}),
	"bind": onFleet(nil, func(_ *world, c Catalog) error {
		return errorOf(c.Bind(noWait, Target{Ref: "a"}, spec.Resource{Name: "work", URI: "issue:7"}))
	}),
	"publish on a new host": onFleet(nil, func(w *world, c Catalog) error {
		return errorOf(c.Publish(noWait, w.publication(`agent "r" { host "far"; command "true"; }`, "")))
	}),
	"publish over": onFleet(nil, func(w *world, c Catalog) error {
		return errorOf(c.Publish(noWait, w.publication(worker("a", `role "new"`), fleet[at("a")])))
	}),
	"publish a bundle": func(w *world) func(Catalog) error {
		w.write(root, fleet)
		w.write("/home/bundle", texts{"agent.kdl": worker("b"), "bin/run*": "#!/bin/sh"})
		source, err := ReadBundle(w.Process("setup"), "/home/bundle")
		must(w.t, err)
		return func(c Catalog) error {
			return errorOf(c.Publish(noWait, Publication{Source: source, Input: source.Digest}))
		}
	},
	"archive": onFleet(nil, func(_ *world, c Catalog) error {
		return errorOf(c.Archive(noWait, Archival{Identities: []spec.Identity{"old", "older"}, HasRecord: noRecords}))
	}),
	"unarchive": onFleet(archived("gone", worker("gone", retiredLine)), func(_ *world, c Catalog) error {
		return errorOf(c.Unarchive(noWait, "gone"))
	}),
	"migrate": onFleet(archived("a", worker("a", retiredLine)), func(_ *world, c Catalog) error {
		return errorOf(c.MigrateIDs(noWait, Migrate))
	}),
	"apply": applying(fleet.with(state).with(texts{"agents/h/a/notes": "a file", "agents/h/a/tools/x": "a folder", "_templates/a/b": "x"}),
		reshaped, false),
	"raw apply":   applying(fleet.with(texts{at("a"): "agent {{"}), fleet, true),
	"large apply": applying(crowd(), crowd(`role "new"`), false),
	"bootstrap": func(w *world) func(Catalog) error {
		req := w.prepare(reshaped, false)
		return func(c Catalog) error { return errorOf(c.Bootstrap(noWait, req.Prepared, req.Input)) }
	},
}

// fault says what happens to a step once the chosen one is reached.
type fault struct {
	strike func(step disk.Step, first bool) error
	// cut is how many unsynced things in four outlive a power cut, if there is one.
	cut *int
}

func kill(disk.Step, bool) error { return disk.Torn(3, disk.ErrKilled) }

var faults = map[string]fault{
	"one I/O error": {strike: func(_ disk.Step, first bool) error {
		if first {
			return syscall.EIO
		}
		return nil
	}},
	"a full disk": {strike: func(step disk.Step, _ bool) error {
		if step.Op == disk.Create || step.Op == disk.Mkdir {
			return disk.Torn(3, syscall.ENOSPC)
		}
		return nil
	}},
	"a kill":                 {strike: kill},
	"a power cut":            {kill, new(0)},
	"a power cut, half kept": {kill, new(2)},
	"a power cut, most kept": {kill, new(3)},
}

// interrupt runs a command with a fault at its nth step, and reports whether it had that many.
func (w *world) interrupt(n int, f fault, run func(Catalog) error) (reached bool, err error) {
	steps := 0
	w.SetHook(func(step disk.Step) error {
		// Dying before a read is the same as dying before the next write.
		if step.Op.Writes() || f.cut == nil {
			steps++
		}
		if steps <= n {
			return nil
		}
		first := !reached
		reached = true
		return f.strike(step, first)
	})
	err = run(w.catalog())
	w.SetHook(nil)
	if f.cut != nil {
		random := rand.New(rand.NewPCG(uint64(n), 1))
		w.PowerCut(func() bool { return random.IntN(4) < *f.cut })
	}
	return reached, err
}

func (w *world) fenced() bool { return catalog.CheckFences(w.Process("reader"), root) != nil }

// recoverCatalog does what the refusals tell an operator to do.
func recoverCatalog(c Catalog) error {
	if found, _ := c.exists(controlDir); !found {
		return nil
	}
	unlock, err := c.lock(noWait, "")
	switch {
	case errors.Is(err, errApplyIncomplete):
		return errorOf(c.ResumeApply(noWait))
	case errors.Is(err, errMigrating):
		c.Random = strings.NewReader("") // A resume makes no new ID.
		return errorOf(c.MigrateIDs(noWait, Resume))
	case err == nil:
		unlock()
	}
	return err
}

// trial holds what every interruption of one writer must come to.
type trial struct {
	*testing.T
	run           func(Catalog) error
	before, after texts
	generation    catalog.Generation
}

func newTrial(t *testing.T, setUp writer) (trial, *world) {
	base := newWorld(t, nil)
	tr := trial{T: t, run: setUp(base), before: base.content(), generation: base.generation()}
	clean := base.clone()
	must(t, tr.run(clean.catalog()))
	if tr.after = clean.content(); maps.Equal(tr.before, tr.after) || clean.generation() != tr.generation+1 {
		t.Fatalf("an undisturbed run must change the catalog in one generation")
	}
	return tr, base
}

// isNew checks that readers get a fence, the old catalog or the new one in a later generation.
func (tr trial) isNew(w *world, when string) bool {
	seen := w.content()
	if w.fenced() || maps.Equal(seen, tr.before) {
		return false
	}
	if !maps.Equal(seen, tr.after) || w.generation() <= tr.generation {
		tr.Fatalf("%s: readers see a mixture in generation %d:\n%s", when, w.generation(), cmp.Diff(tr.after, seen))
	}
	return true
}

func (tr trial) converge(w *world, when string) {
	if err := recoverCatalog(w.catalog()); err != nil || w.fenced() {
		tr.Fatalf("%s: recovery leaves the fence up: %v", when, err)
	}
	if !tr.isNew(w, when+", recovered") {
		if err := tr.run(w.catalog()); err != nil || !tr.isNew(w, when+", retried") {
			tr.Fatalf("%s: a retry does not finish the job: %v", when, err)
		}
	}
	for rel := range w.read(root + "/" + controlDir) {
		if strings.HasPrefix(rel, tempName) || strings.HasPrefix(rel, stageName) || strings.HasSuffix(rel, "incomplete") {
			tr.Fatalf("%s: %s is left behind", when, rel)
		}
	}
	w.PowerCut(nil)
	tr.isNew(w, when+", after a later power cut")
}

func TestEveryWriterSurvivesAFaultAtEveryStep(t *testing.T) {
	for name, setUp := range writers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr, base := newTrial(t, setUp)
			for what, f := range faults {
				if name == "large apply" && f.cut == nil {
					continue // It differs only in how it flushes.
				}
				for n, reached := 0, true; reached; n++ {
					w, when := base.clone(), fmt.Sprintf("%s at step %d", what, n)
					var err error
					if reached, err = w.interrupt(n, f, tr.run); !tr.isNew(w, when) && err == nil {
						t.Fatalf("%s: success was reported, but readers do not see the change", when)
					}
					if what == "a full disk" && w.fenced() && !strings.Contains(name, "apply") {
						t.Fatalf("%s: the catalog is left fenced", when)
					}
					tr.converge(w, when)
					// A file that cannot be read cannot be judged, and is kept.
					if kept := w.catalog().listDisplaced(); kept != nil && what != "one I/O error" {
						t.Fatalf("%s: nobody edited %v", when, kept)
					}
				}
			}
		})
	}
}

func TestRecoveryItselfSurvivesAPowerCut(t *testing.T) {
	const sample = 3
	for _, name := range []string{"rename", "archive", "unarchive", "migrate", "apply"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr, base := newTrial(t, writers[name])
			cut, recoveries := faults["a power cut, half kept"], 0
			for n, reached := 0, true; reached; n++ {
				killed := base.clone()
				reached, _ = killed.interrupt(n, faults["a kill"], tr.run)
				for m, more := n%sample, killed.fenced(); more; m += sample {
					w, when := killed.clone(), fmt.Sprintf("a kill at step %d, then a power cut at step %d", n, m)
					more, _ = w.interrupt(m, cut, recoverCatalog)
					tr.isNew(w, when)
					tr.converge(w, when)
					recoveries++
				}
			}
			if recoveries == 0 {
				t.Fatal("no kill left a fence")
			}
		})
	}
}

func TestAHandEditDuringACommitIsKept(t *testing.T) {
	for _, name := range []string{"rename", "publish over", "migrate"} {
		w, byHand := newWorld(t, nil), worker("a", "// mine")
		run := writers[name](w)
		w.SetHook(func(step disk.Step) error {
			if step.Op == disk.Create && step.Path == root+"/"+intentFile {
				return w.Process("editor").Overwrite(root+"/"+at("a"), []byte(byHand))
			}
			return nil
		})
		if err := run(w.catalog()); CodeOf(err) != SourceChanged || w.content()[at("a")] != byHand || w.fenced() || w.generation() != 0 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAHandEditBetweenTheMovesOfAMigrationIsKept(t *testing.T) {
	w, byHand := newWorld(t, fleet), worker("old", retiredLine, "// mine")
	w.SetHook(func(step disk.Step) error {
		if step.To == root+"/"+at("a") {
			return w.Process("editor").Overwrite(root+"/"+at("old"), []byte(byHand))
		}
		return nil
	})
	wantError(t, errorOf(w.catalog().MigrateIDs(noWait, Migrate)), "migrate-ids --resume")
	w.SetHook(nil)
	must(t, errorOf(w.catalog().MigrateIDs(noWait, Resume)))
	if got := w.content()[at("old")]; !strings.Contains(got, "// mine") || !strings.Contains(got, `id "h.old"`) {
		t.Errorf("the edited file became %s", got)
	}
}

func TestAHandEditWhileAnApplyIsStagedIsKept(t *testing.T) {
	for what, rel := range map[string]string{"replaced": at("a"), "deleted": at("old"), "added": "_templates/new"} {
		w, byHand := newWorld(t, nil), worker("a", "// mine")
		run, edited := writers["apply"](w), false
		w.SetHook(func(step disk.Step) error {
			if edited || step.Op != disk.Create || !strings.Contains(step.Path, stageName) {
				return nil
			}
			edited = true
			editor := w.Process("editor")
			_ = editor.Remove(root + "/" + rel)
			return editor.Create(root+"/"+rel, []byte(byHand), 0o644)
		})
		wantError(t, run(w.catalog()), "changed meanwhile")
		if w.content()[rel] != byHand || w.fenced() || w.generation() != 0 {
			t.Errorf("the edit to a file being %s was lost, or the apply went on", what)
		}
	}
}
