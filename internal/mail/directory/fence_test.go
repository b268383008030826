package directory

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
)

func TestAnApplyThatDiesHalfWayRoutesByAWholeCatalog(t *testing.T) {
	d, must := disk.New(time.Now), (&root{t: t}).must
	files := d.Process("test")
	for dir, addresses := range map[string][2]string{"/cat": {"x", "y"}, "/next": {"y", "x"}} {
		for rel, text := range map[string]string{
			"catalog.kdl":          `catalog { pty-root "/pty" }`,
			"agents/h/a/agent.kdl": fmt.Sprintf(`agent "a" { host "h"; address %q; command "true" }`, addresses[0]),
			"agents/h/b/agent.kdl": fmt.Sprintf(`agent "b" { host "h"; address %q; command "true"; supervisor "a" }`, addresses[1]),
		} {
			must(fsys.MkdirAll(files, path.Dir(dir+"/"+rel), 0o755, false))
			must(files.Create(dir+"/"+rel, []byte(text), 0o644))
		}
	}
	writer := author.Catalog{FS: d.Process("writer"), Root: "/cat", Host: "h", Now: time.Now}
	before, errBefore := writer.Snapshot(t.Context(), "/copy", false)
	after, errAfter := writer.DigestPrepared("/next")
	must(errors.Join(errBefore, errAfter))
	d.SetHook(func(step disk.Step) error {
		if step.Op == disk.Rename && strings.Contains(step.Path+step.To, "/cat/agents/h/b/") {
			return disk.ErrKilled
		}
		return nil
	})
	if _, err := writer.Apply(t.Context(), author.Application{Prepared: "/next", Input: after.Root, Expect: before.Root}); err == nil {
		t.Fatal("the apply was not interrupted")
	}
	d.SetHook(nil)
	find := func(address string) (spec.AgentID, error) {
		m, err := (&Directory{Scope: scope.Scope{Catalog: "/cat", Host: "h"}, Bus: bus.Bus{FS: files}}).ByAddress(address)
		return m.ID, err
	}
	for address, want := range map[string]spec.AgentID{"x": "h.b", "y": "h.a"} {
		if got, err := find(address); got != want {
			t.Errorf("%s reaches %q, want %s: %v", address, got, want, err)
		}
	}
	must(fsys.Replace(files, "/cat/"+catalog.ApplyFence, []byte("damaged"), fsys.Write{Perm: 0o600}))
	if got, err := find("y"); !errors.Is(err, catalog.ErrApplyIncomplete) {
		t.Errorf("with no stage to go by, y reaches %q: %v", got, err)
	}
}
