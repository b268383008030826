//go:build linux

package bench

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// measureHistory asks the same questions of a young history and of a full one.
func measureHistory(s *session, _ int) {
	const few = 1000
	many := pick(s, 1_000_000, 2000)
	s.experiment("history", func(l *lab) {
		l.declareFleet(pick(s, 100, 3), plain)
		l.run("cp", "-r", "catalog", "old")
		l.fillHistory("catalog", few)
		l.fillHistory("old", many)
		for _, q := range []struct {
			what string
			args []string
		}{
			{"`history --since 1h`", []string{"--since", "1h"}},
			{"`history AGENT`", []string{agentName(1)}},
			{"`history AGENT`, silent for weeks", []string{agentName(0)}},
		} {
			in := func(catalog string) trial {
				return l.command(append([]string{"st2", "history", "--catalog", catalog, "--host", host}, q.args...)...)
			}
			t := l.medians(rounds, in("old"), in("catalog"))
			l.report.add(row{what: fmt.Sprintf("%s, of %d events", q.what, many), unit: "ms", value: t[0], against: figure{"of 1000", t[1]}, target: atMost(2)})
		}
	})
}

// fillHistory spreads events over three weeks, with the last twenty in the past hour.
func (l *lab) fillHistory(catalog string, events int) {
	const batch, weeks = 20, 21 * 24 * time.Hour
	b, now, agents := bus.Real(), time.Now(), pick(l.session, 100, 3)
	var at time.Time
	b.Now = func() time.Time { return at }
	log := history.Open(b, scope.Scope{Catalog: must(scope.Catalog(l.path(catalog))), State: l.path(".local", "state", "st2")})
	for n := 0; n < events; n += batch {
		if at = now.Add(-2*time.Hour - weeks + weeks/time.Duration(events)*time.Duration(n)); n+batch >= events {
			at = now
		}
		some := make([]messages.Event, batch)
		for i := range some {
			agent := min(n+i, 1+(n+i)%(agents-1))
			some[i] = messages.Event{
				Kind: messages.MailEvent, Agent: spec.AgentID(agentID(agent)), From: spec.AgentID(agentID(1 + (n+i)/7%(agents-1))),
				Summary: "got mail from lab.a1 (k3v9qa)", Ref: "1790000000000-k3v9qa.md",
			}
		}
		log.Add(some...)
	}
	if l.output("st2", "history", agentName(0), "--catalog", catalog, "--host", host, "--json") == "" {
		l.fail("the oldest event is not found")
	}
}
