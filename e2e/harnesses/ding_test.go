package harnesses

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

// These take seconds to enter raw mode and to draw a composer. Mail is there before they start.
func TestMailReachesAHarnessThatStartsUnderDING(t *testing.T) {
	for command, h := range map[string]harness{"opencode": opencode, "pi --offline --model mock/m1": pi} {
		t.Run(string(h.driver), func(t *testing.T) {
			path := realPath(t)
			r := &rig{Home: testkit.NewHome(t), harness: h, t: t, agent: agentID, model: mockmodel.New(t)}
			r.Env = append(r.Env, "PATH="+testkit.Bin(t)+":"+path, "PTY_ROOT="+filepath.Join(r.Catalog, "pty"), "SHELL=/bin/sh")
			r.Write("cat/worker/agent.kdl", `agent "worker" { id "worker"; command "exec `+command+`"; ding; }`)
			r.box = bus.Real().Agent(filepath.Join(r.Catalog, "worker"))
			h.offline(r)
			r.send()
			t.Cleanup(r.finish)
			r.up()
			const backlog = "unread st2 messages remain"
			r.awaitRequest(backlog)
			for range 2 {
				r.awaitRequest(r.send().notice())
			}
			r.await("the conversation holds each notice once", func() bool {
				return strings.Count(r.lastRequest(), backlog) == 1 && strings.Count(r.lastRequest(), "[DING]") == 3
			})
		})
	}
}
