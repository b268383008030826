package formats

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/messages/bus"
)

// store writes a file of the state folder.
func (f fixture) store(dir, name, text string) {
	rel, err := filepath.Rel(f.Dir, filepath.Join(dir, name))
	must(f.t, err)
	f.Write(rel, text+"\n")
}

func TestRecordedWorkOpens(t *testing.T) {
	eachRelease(t, func(f fixture) {
		if filepath.Base(f.t.Name()) == "0.1.0" {
			return // It had no history, inbox or jobs.
		}
		must(f.t, os.Rename(filepath.Join(f.Dir, historyStandIn), f.scope().HistoryDir()))
		f.holds(f.st2("history", "flaky", "--since", "2027-01-01", "--json"), `"kind":"launched"`, `"kind":"parked"`)
		f.holds(f.st2("inbox"), "Ready")
		f.holds(f.st2("job", "ls", "--all", "--json"), `"state":"cancelled"`, `"title":"Second"`)
	})
}

func TestTheHistoryOpens(t *testing.T) {
	t.Parallel()
	f := fixture{testkit.NewHome(t), t}
	f.declare("cat", "dev", `command "cat"`)
	const dev = `"agent":"lab.dev","address":"dev",`
	f.store(f.scope().HistoryDir(), "001799056860000.jsonl",
		`{"time":"2027-01-04T10:00:00.000Z","kind":"launched",`+dev+`"task":"lab.dev","summary":"launched as PID 7","pid":7,"generation":"sha256:c4"}`)
	f.store(f.scope().HistoryDir(), "current.jsonl",
		`{"time":"2027-01-04T10:02:00.000Z","kind":"mail",`+dev+`"summary":"got mail from Grüße","ref":"1799056920000-k3m9xa.md"}`)
	f.holds(f.st2("history", "dev", "--since", "2027-01-01", "--json"), `"pid":7`, "Grüße", "k3m9xa")
}

// A driver that still runs reads the budgets, and adds to the usage.
func TestUsageAndBudgetsOpen(t *testing.T) {
	t.Parallel()
	f := fixture{testkit.NewHome(t), t}
	f.store(f.scope().UsageDir(), "2027-01-04/4d86aa2d12a5dea31fe8a5df.jsonl",
		`{"timeMs":1799056800000,"agent":"lab.dev","model":"m","input":70,"cached":20,"output":5,"cost":0.5,"key":"r1"}`)
	f.store(f.scope().SupervisorDir(), "budgets.json", `[{"owner":"lab.lead","covers":["lab.lead","lab.dev"],"tokens":100,"perNs":86400000000000,"zoneNs":0}]`)
	then := bus.Real()
	then.Now = func() time.Time { return time.UnixMilli(1799056900000) }
	s := usage.Open(then, f.scope())
	uses := s.Tally().Over("lab.dev")
	if len(uses) != 1 || uses[0].Used != 95 {
		t.Errorf("the budgets over dev: %+v", uses)
	}
	meter, err := s.Meter("lab.dev")
	must(t, err)
	added, err := meter.Add(usage.Reading{Key: "r1", Model: "m", Tokens: usage.Tokens{Input: 70, Cached: 20, Output: 5, Cost: 0.5}})
	must(t, err)
	f.equal("a stored reply counts again", added, false)
}

func TestAStreamOpens(t *testing.T) {
	t.Parallel()
	f := fixture{testkit.NewHome(t), t}
	f.declare("cat", "dev", `command "cat"; stream "ci"; schedule "tick" { every "1h"; ding "Go."; }`)
	const streams = "cat/agents/lab/dev/resources/streams/"
	f.Write(streams+"ci/events.json", `{"version":1,"writes":2,"events":[{"idDigest":"6b86b273ff34fce19d6b804eff5a3f57",`+
		`"contentDigest":"35f99b2dfd0acb97cdc51f8d849600db","filename":"1799103356146-c56m5w.md"}]}`)
	f.holds(f.st2("event", "emit", "dev", "--stream", "ci", "--event-id", "1", "-m", "Red"), "1799103356146-c56m5w.md")
	f.Write(streams+"tick/events.json", `{"version":1,"writes":7,"cursor":{"rule":"every 1h","mark":1799103600000,"sent":[{"first":1799096400000,"last":1799103600000}]}}`)
	cursor, err := f.box("dev").Cursor("tick")
	must(t, err)
	f.equal("the schedule's cursor", []any{cursor.Mark, len(cursor.Sent)}, []any{int64(1799103600000), 1})
}
