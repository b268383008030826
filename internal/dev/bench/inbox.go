//go:build linux

package bench

import (
	"fmt"
	"strings"
	"time"

	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// measureInbox lists a few open messages behind a year of answered ones.
func measureInbox(s *session, _ int) {
	const open, year = 5, 365 * 24 * time.Hour
	agents, answered := pick(s, 1000, 3), pick(s, 3650, 10)
	s.experiment("inbox", func(l *lab) {
		l.declareFleet(agents, plain)
		room := mailroom.Room{Directory: directory.Open(scope.Scope{
			Catalog: must(scope.Catalog(l.path("catalog"))), Host: host, State: l.path(".local", "state", "st2"),
		})}
		at := time.Now().Add(-year)
		room.Bus.Now = func() time.Time { return at }
		boxes := must(room.All())
		for n := range answered + open {
			at = at.Add(year / time.Duration(answered+open))
			from, m := boxes[n%len(boxes)], bus.Message{Subject: "Ready", Body: "The build is green."}
			if m.Name = must(room.ToOperator(from, m)).Name; n < answered && room.Seen(from, m) != nil {
				l.fail("a message cannot be finished")
			}
		}
		list := []string{"st2", "inbox", "--catalog", "catalog", "--host", host}
		if strings.Count(l.output(list...), "Ready") != open {
			l.fail("the inbox does not list the open messages")
		}
		t := l.medians(rounds, l.command(list...), l.command("st2", "--version"))
		l.report.add(row{
			what: fmt.Sprintf("`inbox`, of %d agents and %d answered messages", agents, answered), unit: "ms",
			value: t[0], against: figure{"`--version`", t[1]}, target: atMost(2),
		})
	})
}
