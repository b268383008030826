package fleet

import (
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func TestStateOf(t *testing.T) {
	var (
		alive     = messages.Observation{Life: messages.Alive}
		absent    = messages.Observation{Life: messages.Absent}
		unproven  = messages.Observation{Reason: "its record is torn"}
		crashed   = messages.Observation{Life: messages.Dead, Generation: messages.Generation{PID: 7}, Exit: messages.Exit{Known: true, Code: 3}}
		suspended = spec.Desired{State: spec.Suspended, Reason: "night"}
		silent    = &messages.Stuck{Reason: messages.StuckSilent}
	)
	harness := func(state bus.HarnessState, ask bus.Ask) bus.Observed { return bus.Observed{State: state, Ask: ask} }
	reached := map[State]bool{}
	for name, c := range map[string]struct {
		facts Facts
		want  string
	}{
		"a plain program":                          {Facts{Seen: alive}, "running"},
		"a plain program, unsupervised and broken": {Facts{Seen: alive, Unlaunchable: "line 1"}, "running"},
		"in a turn":                                {Facts{Seen: alive, Driven: true, Harness: harness(bus.HarnessActive, bus.AskNone)}, "working"},
		"between turns":                            {Facts{Seen: alive, Driven: true, Harness: harness(bus.HarnessIdle, bus.AskNone)}, "idle"},
		"not yet reporting":                        {Facts{Seen: alive, Driven: true}, "starting"},
		"never reporting":                          {Facts{Seen: alive, Driven: true, Overdue: true}, "needs-you: it has not come up, and may be at a login or trust dialog"},
		"reporting late":                           {Facts{Seen: alive, Driven: true, Overdue: true, Harness: harness(bus.HarnessIdle, "")}, "idle"},
		"a prompt outranks stuck":                  {Facts{Seen: alive, Stuck: silent, Harness: harness(bus.HarnessActive, bus.AskPermission)}, "needs-you: waiting at a permission prompt"},
		"logged out":                               {Facts{Seen: alive, Harness: harness(bus.HarnessLoggedOut, "")}, "needs-you: it is logged out"},
		"a spent budget":                           {Facts{Seen: alive, OverBudget: "spent", Harness: harness(bus.HarnessIdle, "")}, "limited: spent"},
		"a turn goes on over budget":               {Facts{Seen: alive, OverBudget: "spent", Harness: harness(bus.HarnessActive, "")}, "working"},
		"a limit outranks stuck":                   {Facts{Seen: alive, Stuck: silent, Harness: harness(bus.HarnessRateLimited, "")}, "limited: its provider's rate limit"},
		"a failed turn":                            {Facts{Seen: alive, Harness: harness(bus.HarnessFailed, "")}, "failed: its last turn failed"},
		"a silent turn":                            {Facts{Seen: alive, Stuck: silent, Harness: harness(bus.HarnessActive, "")}, "stuck: busy with no output"},
		"a driver gone quiet":                      {Facts{Seen: alive, Driven: true, Harness: harness(bus.HarnessUnknown, bus.AskQuestion)}, "unknown: its driver has stopped reporting"},
		"an old word from a hook":                  {Facts{Seen: alive, Harness: harness(bus.HarnessUnknown, bus.AskQuestion)}, "running"},
		"a frozen holder":                          {Facts{Seen: alive, Frozen: true, Harness: harness(bus.HarnessIdle, "")}, "unknown: its terminal's holder has been stopped by a signal"},
		"no proof":                                 {Facts{Seen: unproven, Parked: true}, "unknown: its record is torn"},
		"suspended without proof":                  {Facts{Seen: unproven, Desired: suspended}, "unknown: its record is torn"},
		"suspended elsewhere":                      {Facts{Seen: unproven, Desired: suspended, Remote: true}, "suspended: night"},
		"suspended and still up":                   {Facts{Seen: alive, Desired: suspended}, "suspended: night"},
		"retired":                                  {Facts{Seen: crashed, Desired: spec.Desired{State: spec.Retired}}, "retired"},
		"after a reboot":                           {Facts{Seen: absent, Harness: harness(bus.HarnessIdle, "")}, "stopped"},
		"not yet launched":                         {Facts{Seen: absent, Supervised: true}, "starting"},
		"awaiting another host":                    {Facts{Seen: crashed, Supervised: true, Held: "it waits"}, "starting: it waits"},
		"crashed":                                  {Facts{Seen: crashed, Supervised: true}, "restarting: it exited with code 3"},
		"a frozen supervisor":                      {Facts{Seen: crashed, Supervised: true, Mute: true}, "unknown: it is not seen running, and the supervisor does not answer"},
		"delayed, with no record":                  {Facts{Seen: absent, Supervised: true, Verdict: messages.Waiting}, "restarting"},
		"no such program":                          {Facts{Seen: crashed, Supervised: true, Verdict: messages.LaunchFailed, Reason: "no slep"}, "failed: no slep"},
		"refused":                                  {Facts{Seen: absent, Supervised: true, Verdict: messages.Refused, Reason: "no hooks"}, "failed: no hooks"},
		"nothing to launch":                        {Facts{Seen: absent, Unlaunchable: "it declares no command"}, "failed: it declares no command"},
		"out of budget":                            {Facts{Seen: crashed, Supervised: true, Parked: true}, "parked: it exited with code 3"},
		"asleep, unsupervised":                     {Facts{Seen: absent, Asleep: true}, "asleep"},
		"kept":                                     {Facts{Seen: crashed, Keep: true}, "finished: it exited with code 3"},
		"keep, and never launched":                 {Facts{Seen: absent, Keep: true}, "stopped"},
		"adopt-only":                               {Facts{Seen: absent, AdoptOnly: true, Unlaunchable: "it declares no command"}, "finished: it is adopt-only"},
	} {
		if c.facts.Desired.State == "" {
			c.facts.Desired.State = spec.Running
		}
		got := StateOf(c.facts)
		if reached[got.State] = true; got.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	for _, state := range States {
		if !reached[state] {
			t.Errorf("no case is %s", state)
		}
	}
}
