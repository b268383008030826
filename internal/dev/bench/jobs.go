//go:build linux

package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// measureJobs times one worker's way from a job to the next, beside a message's way to the same worker.
func measureJobs(s *session, _ int) {
	for _, queue := range []struct{ waiting, ended int }{{10, 0}, {pick(s, 10_000, 20), 0}, {10, pick(s, 100_000, 20)}} {
		what := fmt.Sprintf("%d waiting and %d ended", queue.waiting, queue.ended)
		s.experiment(what, func(l *lab) {
			script := l.write(taskPath(1), l.tasks.script(1, "while read -r _; do signal; done"))
			l.write(agentDir(0)+"/agent.kdl", declared(0, plain).kdl("  command \"cat\"\n"))
			l.write(agentDir(1)+"/agent.kdl", declared(1, plain).kdl(fmt.Sprintf("  role \"worker\"\n  argv %q\n  ding\n", script)))
			l.fillQueue(queue.waiting+1, queue.ended)
			l.start("st2", "up", "--host", host)
			l.signalled(2) // Its start, and its first job.
			l.settle()
			toNotice := func(argv ...string) time.Duration {
				l.pause(breather)
				p := l.start(argv...)
				l.wait(p)
				return l.signalled(1).Sub(p.began)
			}
			t := l.medians(rounds, func(round int) time.Duration {
				defer l.run("st2", "job", "add", "Work", "--role", "worker", "--host", host, "--as", agentName(0))
				return toNotice("st2", "job", "done", fmt.Sprint(queue.ended+round+1), "-m", "Done.", "--host", host, "--as", agentName(1))
			}, func(int) time.Duration { return toNotice(sendTo(1)...) })
			l.report.add(row{
				what: "`job done` starts to the next job's notice, " + what, unit: "ms", value: t[0],
				against: figure{"`message send` to its notice", t[1]}, target: atMost(2),
			})
		})
	}
}

// unsynced fills a store faster than its disk could.
type unsynced struct{ fsys.OS }

func (unsynced) Sync(string) error { return nil }

func (l *lab) fillQueue(waiting, ended int) {
	b := bus.Real()
	b.FS = unsynced{}
	queue := jobs.Open(b, scope.Scope{Catalog: must(scope.Catalog(l.path("catalog"))), Host: host, State: l.path(".local", "state", "st2")})
	order := messages.JobOrder{Title: "Work", Role: "worker", AddedBy: spec.AgentID(agentID(0))}
	if ended > 0 {
		first := must(queue.Add(order)).ID
		must(queue.Move(messages.JobMove{Job: first, Step: messages.CancelJob}, nil))
		check(queue.Post(first, jobs.Recipients{Fleet: spec.NewFleet(nil), Whole: true}))
		l.copyEnded(ended)
		must(queue.Get(messages.JobID(ended)))
	}
	for range waiting {
		check(context.Cause(l.ctx))
		must(queue.Add(order))
	}
	check(fsys.OS{}.SyncVolume(l.dir))
}

// copyEnded repeats the first ended job, since taking each through the queue would last minutes.
func (l *lab) copyEnded(count int) {
	dir := filepath.Join("catalog", jobs.Dir, host)
	first := string(must(os.ReadFile(l.path(dir, "ended/0/1.json"))))
	for n := 2; n <= count; n++ {
		check(context.Cause(l.ctx))
		l.write(fmt.Sprintf("%s/ended/%d/%d.json", dir, n/1000, n), strings.Replace(first, `"id": "1"`, fmt.Sprintf(`"id": "%d"`, n), 1))
	}
	l.write(dir+"/last", fmt.Sprintln(count))
}
