//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/messages/bus"
)

// pastePause is the holder's wait between a paste that is shown and its Return.
const pastePause = 2

func sendTo(i int) []string {
	return []string{"st2", "message", "send", agentName(i), "--host", host, "--as", agentName(0), "--subject", "PR 12", "-m", "Ready for you."}
}

func measureDelivery(s *session, _ int) {
	agents := pick(s, 100, 2)
	s.experiment("DING", func(l *lab) {
		l.declareWithDING(0, agents)
		l.deliver("DING", agents, func(_, after float64) row {
			return row{what: "`message send` returns to a typed notice", value: after, target: atMost(pastePause + 5)}
		})
	})
	s.experiment("a driver", func(l *lab) {
		l.declareWithDriver(0, agents)
		l.deliver("driver", agents, func(send, after float64) row {
			return row{what: "`message send` starts to a harness's notice", value: send + after, against: figure{"the send", send}, target: atMost(10)}
		})
	})
	measureStart(s, pick(s, 30, 1))
}

// measureIdle is a group of its own, since it takes over five minutes.
func measureIdle(s *session, _ int) {
	s.experiment("idle agents", func(l *lab) { l.rest(pick(s, 10, 1)) })
}

func (l *lab) declareWithDING(from, to int) {
	for i := from; i < to; i++ {
		script := l.write(taskPath(i), l.tasks.script(i, "while read -r _; do signal; done"))
		l.write(agentDir(i)+"/agent.kdl", declared(i, plain).kdl(fmt.Sprintf("  argv %q\n  ding\n", script)))
	}
}

func (l *lab) declareWithDriver(from, to int) {
	l.write("bin/pi", fmt.Sprintf("#!/bin/sh\nexec %s %s %s\n", shellword.Quote(must(os.Executable())), standIn, shellword.Quote(l.tasks.path)))
	l.run("st2", "hooks", "install")
	for i := from; i < to; i++ {
		l.write(agentDir(i)+"/agent.kdl", declared(i, plain).kdl("  pi { prompt \"Wait.\"; }\n  delivery-readiness \"credential\"\n"))
	}
}

// startAgents returns the supervisor, once every agent runs and its courier has said that it is there.
func (l *lab) startAgents(agents int) process {
	supervisor := l.start("st2", "up", "--host", host)
	l.signalled(agents)
	for i := 0; i < agents; {
		if _, err := os.Stat(l.path(agentDir(i), "status")); err == nil {
			i++
		} else if l.pause(2 * time.Millisecond); time.Since(supervisor.began) > patience {
			l.fail("gave up waiting for the courier of %s", agentName(i))
		}
	}
	return supervisor
}

// measureStart compares the start of a fleet with that of one ten times its size.
func measureStart(s *session, few int) {
	taken := map[int][]time.Duration{}
	for range pick(s, 3, 1) {
		for _, agents := range []int{few, 10 * few} {
			if !s.experiment(fmt.Sprintf("starting %d agents", agents), func(l *lab) {
				l.declareWithDING(0, agents)
				taken[agents] = append(taken[agents], time.Since(l.startAgents(agents).began))
			}) {
				return
			}
		}
	}
	s.report.add(row{
		what: "Start terminals, each with its DING", unit: "ms", agents: 10 * few, value: median(taken[10*few]),
		against: figure{fmt.Sprintf("%d agents", few), median(taken[few])}, target: atMost(11),
	})
}

// rest watches so many agents of each kind for as long as it takes to include a renewal of their presence.
func (l *lab) rest(each int) {
	l.declareWithDING(0, each)
	l.declareWithDriver(each, 2*each)
	supervisor := l.startAgents(2 * each)
	l.pause(pick(l.session, 10*time.Second, 0))
	couriers := []string{"DING", "driver"}
	var driven []int
	for task := range l.tasks.seen {
		if _, parent, _ := proc.Lineage(task); !(proc.ID{PID: parent}).IsHolder() {
			_, holder, _ := proc.Lineage(parent)
			driven = append(driven, parent, holder)
		}
	}
	pids := map[string][]int{
		"driver": driven,
		"DING":   slices.DeleteFunc(l.overhead(), func(pid int) bool { return pid == supervisor.pid || slices.Contains(driven, pid) }),
	}
	before, began := map[string]activity{}, time.Now()
	for _, courier := range couriers {
		if before[courier] = activityOf(pids[courier]); len(pids[courier]) != 2*each || before[courier].wakeUps == 0 {
			l.fail("cannot count the wake-ups of %d holders, each with its %s, among the processes %v", each, courier, pids[courier])
		}
	}
	for _, window := range []struct {
		name   string
		length time.Duration
	}{{"between renewals of presence", bus.RenewEvery - time.Minute}, {"with the renewal", bus.RenewEvery}} {
		l.pause(pick(l.session, time.Until(began.Add(window.length)), 50*time.Millisecond))
		for _, courier := range couriers {
			after, agentSeconds := activityOf(pids[courier]), time.Since(began).Seconds()*float64(each)
			what := fmt.Sprintf("of a holder and its %s, %s", courier, window.name)
			l.report.add(row{
				what: "Idle wake-ups " + what, unit: "/s", agents: each,
				value: float64(after.wakeUps-before[courier].wakeUps) / agentSeconds, target: atMost(0.1),
			})
			l.report.add(row{what: "Idle CPU " + what, unit: "ms/s", agents: each, value: ms(after.cpu-before[courier].cpu) / agentSeconds})
		}
	}
}

// deliver starts the declared agents, which signal for each notice, and mails
// them. latency is given a send's time, and that from its end to the notice.
func (l *lab) deliver(courier string, agents int, latency func(send, after float64) row) {
	l.startAgents(agents)
	memory := func(when string, t target) {
		l.settle()
		l.report.add(row{
			what: fmt.Sprintf("PSS of a holder, its %s and its share of the supervisor, %s", courier, when), unit: "MiB",
			agents: agents, value: pss(l.overhead()) / float64(agents), target: t,
		})
	}
	memory("idle", atMost(2.2))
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
	memory("after mail", target{})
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
