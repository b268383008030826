// Package formats opens what each release has stored, so that every later one must.
package formats

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// These stand in for the names that depend on where a fixture is.
const (
	homeStandIn    = "/fixture"
	scopeStandIn   = "state/st2/supervisors/scope"
	historyStandIn = "state/st2/history/catalog"
)

var handedOver = messages.Custody{Turn: 2, Holder: "desk", Folders: []string{"agents/lab/moved"}, Sent: messages.Belongings{Receipts: 3, Archived: 2, Context: 1}}

func keyedSend(subject string) []string {
	return []string{"message", "send", "lead", "--as", "dev", "--subject", subject, "--tags", "a,b", "-m", "Grüße", "--idempotency-key", subject}
}

// fixture is a home that holds one release's files.
type fixture struct {
	*testkit.Home
	t *testing.T
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) scope() scope.Scope {
	return scope.Scope{Catalog: f.Catalog, Host: "lab", State: filepath.Join(f.Dir, "state", "st2")}
}

func (f fixture) st2(args ...string) string {
	f.t.Helper()
	return f.Run("st2", append(args, "--host", "lab")...)
}

func (f fixture) box(name string) bus.Box {
	return bus.Real().Agent(filepath.Join(f.Catalog, "agents", "lab", name))
}

func eachRelease(t *testing.T, check func(fixture)) {
	t.Parallel()
	releases, err := filepath.Glob("testdata/*.*.*")
	if len(releases) == 0 {
		t.Fatal("no fixture:", err)
	}
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			f := fixture{testkit.NewHome(t), t}
			here := strings.NewReplacer(homeStandIn, f.Dir, url.PathEscape(homeStandIn), url.PathEscape(f.Dir))
			copyTree(t, release, f.Dir, here, func(string) bool { return false })
			must(t, os.Rename(filepath.Join(f.Dir, scopeStandIn), f.scope().SupervisorDir()))
			check(f)
		})
	}
}
