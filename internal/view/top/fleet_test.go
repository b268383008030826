package top

import (
	"syscall"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// No other glance or reading begins while one is under way.
func TestAGlanceEndsThoughTheHolderNeverAnswers(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root) // A socket's path must be short.
	mute, err := wire.Listen(store.Root(".").Socket("a"))
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(mute)
	selected := &agent{Agent: &spec.Agent{ID: "a"}, tasks: []fleet.Task{{RuntimeID: "a", Kind: spec.PTY}}}
	if g := readGlance(scope.Scope{Catalog: root, State: root}, ".", nil, selected); g.of != "a" || g.preview != "" {
		t.Errorf("the glance is of %q, and shows %q", g.of, g.preview)
	}
}
