package author

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/sim/disk"
)

func TestAHandEditAtAnyStepOfACommitStaysInPlace(t *testing.T) {
	for _, name := range []string{"rename", "publish over", "migrate"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base := newWorld(t, nil)
			run := writers[name](base)
			for n := 1; ; n++ {
				w, steps := base.clone(), 0
				w.SetHook(func(disk.Step) error {
					if steps++; steps == n {
						must(t, w.Process("editor").Overwrite(root+"/"+at("a"), []byte(worker("a", "// mine"))))
					}
					return nil
				})
				err := run(w.catalog())
				if w.SetHook(nil); steps < n {
					break
				}
				must(t, recoverCatalog(w.catalog()))
				if got := w.content()[at("a")]; !strings.Contains(got, "// mine") {
					t.Fatalf("step %d: the command returned %v, and the file became %s", n, err, got)
				}
			}
		})
	}
}

func TestASecondHandEditWhileTheFirstGoesBackIsKeptToo(t *testing.T) {
	w := newWorld(t, nil)
	run, saves := writers["rename"](w), []string{"// first\n", "// second\n"}
	w.SetHook(func(step disk.Step) error {
		if step.To != root+"/"+at("a") {
			return nil
		}
		save := saves[0]
		saves = saves[1:]
		return w.Process("editor").Overwrite(step.To, []byte(save))
	})
	err := run(w.catalog())
	wantError(t, err, displacedDir)
	kept := slices.Collect(maps.Values(w.read(root + "/" + displacedDir)))
	if CodeOf(err) != SourceChanged || w.fenced() || w.content()[at("a")] != "// first\n" || !slices.Equal(kept, []string{"// second\n"}) {
		t.Errorf("%v; in place: %q; kept: %q", err, w.content()[at("a")], kept)
	}
}

func TestAnEditNeedsOnlyPlainRenames(t *testing.T) {
	w := newWorld(t, nil)
	run, c := writers["rename"](w), w.catalog()
	c.FS = plainRenames{c.FS}
	must(t, run(c))
	if got := w.content()[at("a")]; !strings.Contains(got, `name "A"`) {
		t.Errorf("the file became %s", got)
	}
}
