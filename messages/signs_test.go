package messages

import (
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func TestStuck(t *testing.T) {
	const hour, minute, untaken = time.Hour, time.Minute, time.Duration(-1)
	const moves, unknown StuckReason = "moves", "unknown"
	for name, c := range map[string]struct {
		up, inState, quiet time.Duration
		signs              Signs
		want               StuckReason
	}{
		"an unanswered prompt":            {hour, minute, 0, Signs{Turn: TurnActive, Prompt: "permission"}, StuckAtPrompt},
		"a prompt that has just appeared": {hour, time.Second, hour, Signs{Turn: TurnActive, Prompt: "permission"}, moves},
		"a rate limit":                    {hour, 0, 0, Signs{Turn: TurnRateLimited}, StuckRateLimited},
		"a long silent turn":              {hour, hour, hour, Signs{Turn: TurnActive}, StuckSilent},
		"a long turn that prints":         {hour, hour, minute, Signs{Turn: TurnActive}, moves},
		"a new turn after a long silence": {hour, minute, hour, Signs{Turn: TurnActive}, moves},
		"an idle harness that says busy":  {hour, hour, hour, Signs{Turn: TurnIdle, Presence: PresenceBusy}, moves},
		"a driver that has gone silent":   {hour, hour, 0, Signs{Turn: TurnUnknown, Presence: "available"}, unknown},
		"busy and silent with no driver":  {hour, hour, hour, Signs{Presence: PresenceBusy}, StuckSilent},
		"available and silent":            {hour, hour, untaken, Signs{Presence: "available"}, moves},
		"busy and just relaunched":        {minute, hour, hour, Signs{Presence: PresenceBusy}, moves},
		"busy with no pulse":              {hour, hour, untaken, Signs{Presence: PresenceBusy}, unknown},
		"a stale presence and no output":  {hour, hour, hour, Signs{Presence: PresenceUnknown}, unknown},
		"a stale presence and output":     {hour, hour, minute, Signs{Presence: PresenceUnknown}, moves},
	} {
		s := c.signs
		s.At, s.Started, s.Since = noon, noon.Add(-c.up), noon.Add(-c.inState)
		s.Pulse = Pulse{Known: c.quiet != untaken, LastOutput: noon.Add(-c.quiet)}
		got := unknown
		if stuck, known := s.Stuck(30 * minute); stuck != nil {
			got = stuck.Reason
		} else if known {
			got = moves
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyProofIsIdle(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Signs)
		want   string
	}{
		"a quiet terminal":            {func(*Signs) {}, ""},
		"an idle harness that prints": {func(s *Signs) { s.Turn, s.Presence, s.Pulse.LastOutput = TurnIdle, PresenceBusy, noon }, ""},
		"no answer":                   {func(s *Signs) { s.Pulse.Known = false }, "cannot be asked"},
		"a draft":                     {func(s *Signs) { s.Pulse.Draft = DraftPresent }, "typed"},
		"a draft in the harness":      {func(s *Signs) { s.Turn, s.Typed = TurnIdle, true }, "typed"},
		"a possible draft":            {func(s *Signs) { s.Pulse.Draft = DraftUnknown }, "may hold"},
		"a turn":                      {func(s *Signs) { s.Turn = TurnActive }, "turn"},
		"a silent driver":             {func(s *Signs) { s.Turn = TurnUnknown }, "has not said"},
		"a stale presence":            {func(s *Signs) { s.Presence = PresenceUnknown }, "presence is unknown"},
		"output":                      {func(s *Signs) { s.Pulse.LastOutput = noon }, "printing"},
	} {
		s := Signs{At: noon, Presence: "available", Pulse: Pulse{Known: true, Terminal: true, Draft: NoDraft}}
		c.change(&s)
		if got := s.WhyNotIdle(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
