package top

import (
	"syscall"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// No other preview begins while one is under way.
func TestAPreviewEndsThoughTheHolderNeverAnswers(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root) // A socket's path must be short.
	mute, err := wire.Listen(store.Root(".").Socket("a"))
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(mute)
	selected := &agent{Agent: &spec.Agent{ID: "a"}, now: &fleet.Agent{}, tasks: []*fleet.Task{{RuntimeID: "a", Kind: spec.PTY}}}
	if p := readPreview(&fleet.Snapshot{PTYRoot: "."}, selected); p.of != "a" || p.text != "" {
		t.Errorf("the preview is of %q, and shows %q", p.of, p.text)
	}
}
