package fleet

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

func TestRows(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root := t.TempDir()
	for dir, text := range map[string]string{"agents/box/dev": `agent { id "dev-id"; command "true"; }`, "agents/box-2/ops": `agent { command "true"; }`} {
		must(os.MkdirAll(filepath.Join(root, dir), 0o700))
		must(os.WriteFile(filepath.Join(root, dir, "agent.kdl"), []byte(text), 0o600))
	}
	d := &directory.Directory{Scope: scope.Scope{Catalog: root, Host: "box", State: t.TempDir()}, Bus: bus.Real()}
	m, err := d.ByID("dev-id")
	must(err)
	must(m.Box.SetPresence(bus.Busy))
	must(m.Box.SetObserved(bus.Observed{Harness: "codex", State: bus.HarnessLoggedOut}))
	_, err = d.Bus.Send(bus.Message{From: "ops", Body: "Ready."}, bus.Recipient{Box: &m.Box}, nil)
	must(err)
	rows := Read(d.Scope, Query{Mail: true}).Agents
	// By path the order is the other way round.
	for i, want := range [][]string{
		{`"identity":"box-2.ops","status":"offline"`, `"resources":[],"lastActivity":null,"inbox":0`, `{"status":"absent"`},
		{`"identity":"box.dev","status":"busy"`, `"inbox":1`, `{"status":"failure","driver":"codex","stage":null,"reason":"logged-out"`},
	} {
		got, err := json.Marshal(rows[i])
		must(err)
		if slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(string(got), part) }) {
			t.Errorf("row %d is %s, want it to hold %q", i, got, want)
		}
	}
}
