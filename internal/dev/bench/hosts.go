//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/dev/loopback"
)

const (
	crossings = 9
	// watcherRest lets the timer of Syncthing's watcher run out. At rest it
	// holds a change for one second. While it runs, that is anything from a half
	// to one and a half, which would drown what st2 adds. It stops a second
	// later, and a file that Syncthing itself has written can start it.
	watcherRest = 2600 * time.Millisecond
)

// measureHosts times a message and a bare file in turns. The file has a pair of
// hosts to itself, on which no st2 runs, so st2's own traffic counts against st2.
func measureHosts(s *session, _ int) {
	if _, err := exec.LookPath("syncthing"); err != nil {
		s.report.skip("Syncthing")
		return
	}
	s.experiment("crossings", func(l *lab) {
		sender, receiver := l.pairOfHosts()
		writer, reader := l.pairOfHosts()
		for _, end := range []*lab{sender, receiver, writer, reader} {
			defer end.close()
		}
		script := receiver.write(taskPath(1), receiver.tasks.script(1, "while read -r _; do signal; done"))
		receiver.write(agentDir(1)+"/agent.kdl", fmt.Sprintf("agent %q { id %q; host %q; argv %q; ding; }\n", agentName(1), agentID(1), host, script))
		sender.write("catalog/agents/desk/a0/agent.kdl", fmt.Sprintf("agent %q { id %q; host \"desk\"; argv \"sleep\" \"86400\"; }\n", agentName(0), agentID(0)))
		sender.start("st2", "up", "--host", "desk")
		receiver.start("st2", "up", "--host", host)
		receiver.signalled(1)
		sender.arrival(agentDir(1) + "/agent.kdl")
		sender.arrival(agentDir(1) + "/status")

		lastChange := time.Now()
		var messages, files, added []time.Duration
		for round := range pick(s, crossings, 1) {
			l.pause(pick(s, watcherRest-time.Since(lastChange), 0))
			send := sender.startTo(sender.path("name"), "st2", "message", "send", "--to-id", agentID(1), "--host", "desk", "--as", agentName(0), "--subject", "PR 12", "-m", "Ready for you.")
			sender.wait(send)
			message := receiver.signalled(1).Sub(send.began)
			name := strings.TrimSpace(string(must(os.ReadFile(sender.path("name")))))
			lastChange = sender.arrival(agentDir(1) + "/resources/receipts/" + name + ".json")

			path, began := fmt.Sprintf("catalog/_sync/bare%d", round), time.Now()
			writer.write(path, "Ready for you.\n")
			file := reader.arrival(path).Sub(began)
			messages, files, added = append(messages, message), append(files, file), append(added, message-file)
		}
		slices.Sort(added)
		s.report.add(row{
			what: "A message to a typed notice on another host, beyond a bare file", unit: "ms", value: median(added), target: atMost(50),
			others: []figure{
				{"lower quartile", ms(added[len(added)/4])}, {"upper quartile", ms(added[len(added)*3/4])},
				{"message", median(messages)}, {"bare file", median(files)},
			},
		})
	})
}

// pairOfHosts returns the hosts desk and lab, whose Syncthings share a new catalog.
func (l *lab) pairOfHosts() (desk, far *lab) {
	start := func(name string) (*lab, *loopback.Instance) {
		h := &lab{session: l.session}
		h.open()
		return h, loopback.Start(loopback.Host{
			Home: h.dir, Check: check,

			Start: func(argv ...string) { h.start(argv...) },
			St2: func(args ...string) string {
				return h.output(slices.Concat([]string{"st2"}, args, []string{"--host", name})...)
			},
			Await: func(what string, holds func() bool) { h.poll(what, breather, holds) },
		})
	}
	desk, first := start("desk")
	far, second := start(host)
	loopback.Join(first, second)
	return desk, far
}

// arrival returns the time at which a file is first seen.
func (l *lab) arrival(path string) time.Time {
	l.poll(path+" arrives", time.Millisecond, func() bool {
		_, err := os.Stat(l.path(path))
		return err == nil
	})
	return time.Now()
}

func (l *lab) poll(what string, every time.Duration, holds func() bool) {
	for began := time.Now(); !holds(); l.pause(every) {
		if time.Since(began) > patience {
			l.fail("gave up waiting until %s", what)
		}
	}
}
