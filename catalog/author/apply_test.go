package author

import (
	"maps"
	"strings"
	"testing"
)

// A digest over the folders that exist is a shortcut, and must change no outcome.
func TestOnlyDeclaredWorkspacesCountInAnApply(t *testing.T) {
	const folder = "agents/h/a/.workspace/"
	declared := fleet.with(texts{at("a"): worker("a", `workspace ".workspace"`)})
	for name, live := range map[string]texts{
		"declared and there": declared.with(texts{folder: ""}), "declared only": declared, "there only": fleet.with(texts{folder: ""}),
	} {
		w, next := newWorld(t, live), declared.with(texts{"_templates/x": "x"})
		req := w.prepare(next, false)
		if r, err := w.catalog().Apply(noWait, req); err != nil || r.Before != req.Expect || !maps.Equal(w.content(), next) {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}
}

func TestARefusalAfterStagingLeavesNothing(t *testing.T) {
	for phrase, more := range map[string]texts{
		"input precondition failed":    {at("a"): worker("a", `workspace ".workspace"`)},
		"fails full validation":        {at("a"): "agent {{"},
		"prepared catalog fails full":  {at("a"): declare("a", `supervisor "nobody"`)},
		"a prepared folder holds only": {at("a"): worker("a", `role "new"`), "README": ""},
		"pty-root change":              {configFile: `catalog { pty-root "/other"; }`},
	} {
		w := newWorld(t, fleet)
		req := w.prepare(fleet, false)
		w.write(req.Prepared, more)
		// The caller hashes the files itself, and parses nothing.
		gathered, err := w.catalog().gatherPrepared(req.Prepared)
		must(t, err)
		req.Input = gathered.digest(declarationDomain)
		wantError(t, errorOf(w.catalog().Apply(noWait, req)), phrase)
		if left := w.read(root + "/" + controlDir); !maps.Equal(w.content(), fleet) || len(left) != 1 {
			t.Errorf("%s: the catalog changed, or more than the lock is left: %v", phrase, left)
		}
	}
}

func TestAProjectionThatIsSizedFirstIsStillReadWhole(t *testing.T) {
	half := strings.Repeat("x", maxUnsizedBytes/2)
	files := fleet.with(texts{"agents/h/a/one": half, "agents/h/a/two": half})
	live, err := newWorld(t, files).catalog().captureLive(false)
	must(t, err)
	for rel, text := range files {
		if got := live.files[rel].data; string(got) != text {
			t.Errorf("%s has %d of %d bytes", rel, len(got), len(text))
		}
	}
}
