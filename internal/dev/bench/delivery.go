//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/shellword"
)

// pastePause is the holder's wait between a paste that is shown and its Return.
const pastePause = 2

func sendTo(i int) []string {
	return []string{"st2", "message", "send", agentName(i), "--host", host, "--as", agentName(0), "--subject", "PR 12", "-m", "Ready for you."}
}

func measureDelivery(s *session, _ int) {
	agents := pick(s, 50, 2)
	s.experiment("DING", func(l *lab) {
		for i := range agents {
			script := l.write(taskPath(i), l.tasks.script(i, "while read -r _; do signal; done"))
			l.write(agentDir(i)+"/agent.kdl", declared(i, plain).kdl(fmt.Sprintf("  argv %q\n  ding\n", script)))
		}
		l.deliver("DING", agents, func(_, after float64) row {
			return row{what: "`message send` returns to a typed notice", value: after, target: atMost(pastePause + 5)}
		})
	})
	s.experiment("a driver", func(l *lab) {
		l.write("bin/pi", fmt.Sprintf("#!/bin/sh\nexec %s %s %s\n", shellword.Quote(must(os.Executable())), standIn, shellword.Quote(l.tasks.path)))
		l.run("st2", "hooks", "install")
		for i := range agents {
			l.write(agentDir(i)+"/agent.kdl", declared(i, plain).kdl("  pi { prompt \"Wait.\"; }\n  delivery-readiness \"credential\"\n"))
		}
		l.deliver("driver", agents, func(send, after float64) row {
			return row{what: "`message send` starts to a harness's notice", value: send + after, against: figure{"the send", send}, target: atMost(10)}
		})
	})
}

// deliver starts the declared agents, which signal for each notice, and mails
// them. latency is given a send's time, and that from its end to the notice.
func (l *lab) deliver(courier string, agents int, latency func(send, after float64) row) {
	l.run("st2", "up", "--once", "--host", host)
	l.signalled(agents)
	l.settle()
	var after time.Duration
	taken := l.medians(agents, func(round int) time.Duration {
		l.pause(breather)
		send := l.start(sendTo(round)...)
		sent := l.wait(send)
		after = max(0, l.signalled(1).Sub(sent)) // A notice can arrive first.
		return sent.Sub(send.began)
	}, func(int) time.Duration { return after })
	first := latency(taken[0], taken[1])
	first.agents, first.unit = agents, "ms"
	l.report.add(first)
	l.settle()
	own := l.overhead()
	percent, woken := l.idle(own, 3*time.Second)
	each := func(what, unit string, total float64) {
		l.report.add(row{what: fmt.Sprintf("%s of a holder and its %s", what, courier), unit: unit, agents: agents, value: total / float64(agents)})
	}
	each("PSS", "MiB", pss(own))
	each("Idle CPU", "ms/s", percent*10)
	each("Idle wake-ups", "/s", woken)
}

const standIn = "stand-in-for-pi"

// Main must be called first by a program that calls Run, which starts that
// program again in place of a harness.
func Main() {
	if len(os.Args) == 3 && os.Args[1] == standIn {
		actAsPi(must(os.OpenFile(os.Args[2], os.O_WRONLY, 0)))
		os.Exit(0)
	}
}

// actAsPi speaks for pi's extension, and signals once idle and for each notice.
func actAsPi(beacon *os.File) {
	link := must(harness.Dial(hooks.PiChannel))
	for _, event := range []string{"session_start", "agent_start", "agent_settled"} {
		check(link.Encode(map[string]string{"event": event}))
	}
	fmt.Fprintln(beacon, 0, os.Getpid())
	for {
		var order struct {
			Message struct {
				Details struct{ Name json.RawMessage }
			}
		}
		if link.Decode(&order) != nil {
			return
		}
		if name := order.Message.Details.Name; name != nil {
			fmt.Fprintln(beacon, 0, os.Getpid())
			fmt.Fprintf(link.Conn, `{"event":"message_end","notice":%s}`+"\n", name)
		}
	}
}
