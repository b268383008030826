package stuck

import (
	"testing"
	"time"

	"github.com/st2/st2/messages/bus"
)

func TestJudge(t *testing.T) {
	const hour, minute, unknowable = time.Hour, time.Minute, time.Duration(-1)
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	record := func(state bus.HarnessState, ask bus.Ask, age time.Duration) bus.Observed {
		at := bus.Millis(now.Add(-age).UnixMilli())
		return bus.Observed{State: state, Ask: ask, Since: at, WrittenAt: at}
	}
	for name, c := range map[string]struct {
		up, quiet time.Duration
		harness   bus.Observed
		presence  bus.Presence
		want      Reason
	}{
		"an unanswered prompt":            {hour, 0, record(bus.HarnessActive, bus.AskPermission, minute), "", Prompting},
		"a prompt that has just appeared": {hour, hour, record(bus.HarnessActive, bus.AskPermission, time.Second), "", ""},
		"an earlier launch's prompt":      {5 * minute, 0, record(bus.HarnessActive, bus.AskPermission, 6*minute), "", ""},
		"a rate limit":                    {hour, 0, record(bus.HarnessRateLimited, bus.AskNone, 0), "", RateLimited},
		"a long silent turn":              {hour, hour, record(bus.HarnessActive, bus.AskNone, hour), "", Silent},
		"a long turn that prints":         {hour, minute, record(bus.HarnessActive, bus.AskNone, hour), "", ""},
		"a new turn after a long silence": {hour, hour, record(bus.HarnessActive, bus.AskNone, minute), "", ""},
		"an idle harness that says busy":  {hour, hour, record(bus.HarnessIdle, bus.AskNone, hour), bus.Busy, ""},
		"busy and silent with no driver":  {hour, hour, bus.Observed{}, bus.Busy, Silent},
		"available and silent":            {hour, hour, bus.Observed{}, bus.Available, ""},
		"busy and just relaunched":        {minute, hour, bus.Observed{}, bus.Busy, ""},
		"busy with unknowable output":     {hour, unknowable, bus.Observed{}, bus.Busy, ""},
	} {
		var got Reason
		if f := Judge(Signs{
			Started: now.Add(-c.up), Harness: c.harness,
			Presence: func() bus.Presence { return c.presence },
			LastOutput: func() (time.Time, bool) {
				if c.quiet == unknowable {
					return time.Time{}, false
				}
				return now.Add(-c.quiet), true
			},
		}, now, 30*minute); f != nil {
			got = f.Reason
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
