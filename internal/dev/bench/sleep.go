//go:build linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// measureSleep lets a whole fleet fall asleep, and then wakes some of it.
func measureSleep(s *session, agents int) {
	s.experiment(fmt.Sprintf("st2 with %d", agents), func(l *lab) {
		for i := range agents {
			l.writeTask(i)
			l.write(agentDir(i)+"/agent.kdl", fmt.Sprintf("agent { sleep-after %q; exec \"agent\" { argv %q; }; }\n",
				pick(s, "1s", "100ms"), l.path(taskPath(i))))
		}
		daemon := l.start(st2Up...)
		l.signalled(agents)
		for began := time.Now(); strings.Count(l.output("st2", "tasks", "--host", host), "asleep") < agents; l.pause(pick(s, time.Second, breather)) {
			if time.Since(began) > patience {
				l.fail("gave up waiting for the fleet to fall asleep")
			}
		}
		l.settle()
		l.settle()
		left := descendants()
		_, woken := l.idle([]int{daemon.pid}, 2*time.Second)
		s.report.add(row{what: "Asleep: processes beside the supervisor", agents: agents, value: float64(len(left) - 1), target: atMost(0)})
		s.report.add(row{what: "Asleep: memory (PSS)", unit: "MiB", agents: agents, value: pss(left)})
		s.report.add(row{what: "Asleep: wake-ups", unit: "/s", agents: agents, value: woken, target: atMost(0)})
		l.measureWakes(agents)
	})
}

// measureWakes relaunches each agent that it has woken, which its unread mail keeps awake.
func (l *lab) measureWakes(agents int) {
	var sending time.Duration
	wake := func(round int) time.Duration {
		l.pause(breather)
		send := l.start("st2", "message", "send", agentName(2*round), "--as", agentName(0), "--host", host, "-m", "work")
		launched := l.signalled(1)
		sending = l.wait(send).Sub(send.began)
		return launched.Sub(send.began)
	}
	arrive := func(round int) time.Duration {
		l.pause(breather)
		letter, began := l.write("letter", "work\n"), time.Now()
		check(os.Rename(letter, l.path(agentDir(2*round+1), "resources/inbox/1790000000000-000000.md")))
		return l.signalled(1).Sub(began)
	}
	relaunch := func(round int) time.Duration {
		l.pause(breather)
		began := time.Now()
		check(syscall.Kill(l.tasks.latest[2*round], syscall.SIGKILL))
		return l.signalled(1).Sub(began)
	}
	figures := l.medians(min(kills, agents/2), wake, func(int) time.Duration { return sending }, relaunch, arrive)
	l.report.add(row{
		what: "A message's arrival to the launch of a sleeper", unit: "ms", agents: agents, value: figures[3],
		against: figure{replacement, figures[2]}, target: atMost(2),
	})
	l.report.add(row{
		what: "`message send` starts to the launch of a sleeper", unit: "ms", agents: agents, value: figures[0],
		against: figure{replacement, figures[2]}, target: atMost(2), others: []figure{{"the send alone", figures[1]}},
	})
}
