package faults

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func TestReportPassesOverASupervisorWhoseIDIsInDoubt(t *testing.T) {
	for otherID, wantMail := range map[string]int{"other": 1, "boss": 0} {
		sc := scope.Scope{Catalog: t.TempDir(), Host: "lab", State: t.TempDir()}
		if err := os.CopyFS(sc.Catalog, fstest.MapFS{
			"agents/lab/lead/agent.kdl":  {Data: []byte(`agent { id "boss"; command "cat"; }`)},
			"agents/lab/other/agent.kdl": {Data: []byte(`agent { id "` + otherID + `"; supervisor "lead"; command "cat"; }`)},
			"agents/lab/web/agent.kdl":   {Data: []byte(`agent { id "web"; supervisor "lead"; command "cat"; }`)},
		}); err != nil {
			t.Fatal(err)
		}
		if err := Report(sc, messages.Fault{FaultKey: messages.FaultKey{Agent: "web", Kind: "crash"}, Summary: "down"}); err != nil {
			t.Fatal(err)
		}
		mail, _ := filepath.Glob(filepath.Join(sc.Catalog, "agents/lab/lead/resources/inbox/*.md"))
		episodes, err := Open(bus.Real(), sc).All()
		if len(mail) != wantMail || err != nil || len(episodes) != 1 || !episodes[0].Told() {
			t.Errorf("beside the ID %s, the lead has %d messages, and the store %+v, %v", otherID, len(mail), episodes, err)
		}
	}
}
