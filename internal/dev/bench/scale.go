//go:build linux

package bench

import (
	"fmt"
	"strings"
	"time"

	"github.com/st2/st2/messages/bus"
)

// sameCost bounds what a command may cost in a large or old catalog, against a small, new one.
const sameCost = 1.5

// measureScale runs each command in two catalogs, "large" and "small", each with its supervisor.
func measureScale(s *session, _ int) {
	s.experiment("many agents", (*lab).manyAgents)
	s.experiment("old mail", (*lab).oldMail)
	s.experiment("a large workspace", (*lab).largeWorkspace)
}

// declareIdle declares agents of which only the first three run.
func (l *lab) declareIdle(catalog string, agents int, workspace string) {
	for i := range agents {
		body := "  argv \"sleep\" \"3600\"\n"
		if i >= 3 {
			body += "  desired-state \"suspended\" reason=\"idle\"\n"
		} else if workspace != "" {
			body += fmt.Sprintf("  workspace %q\n", workspace)
		}
		l.write(fmt.Sprintf("%s/agents/%s/%s/agent.kdl", catalog, host, agentName(i)), declared(i, plain).kdl(body))
	}
}

func inCatalog(catalog string, args ...string) []string {
	return append([]string{"st2", "--catalog", catalog}, append(args, "--host", host)...)
}

func (l *lab) superviseBoth() {
	for _, catalog := range []string{"large", "small"} {
		l.start(inCatalog(catalog, "up", "--interval", "3600")...)
		for began := time.Now(); !strings.Contains(l.output(inCatalog(catalog, "history", agentName(1))...), "launched"); l.pause(breather) {
			if time.Since(began) > patience {
				l.fail("gave up waiting for the supervisor of %s", catalog)
			}
		}
	}
	l.settle()
}

func (l *lab) compare(what, against string, in func(catalog string) trial) {
	t := l.medians(rounds, in("large"), in("small"))
	l.report.add(row{what: what, unit: "ms", value: t[0], against: figure{against, t[1]}, target: atMost(sameCost)})
}

func (l *lab) inEither(args ...string) func(string) trial {
	return func(catalog string) trial { return l.command(inCatalog(catalog, args...)...) }
}

func sendArgs() []string {
	return []string{"message", "send", agentName(1), "--as", agentName(2), "-m", "Ready for you."}
}

// writeLetter puts the nth message in a folder of an agent's resources, and returns its name.
func (l *lab) writeLetter(catalog string, agent int, folder string, n int) string {
	name, suffix := fmt.Sprintf("%d-%06d.md", 1790000000000+n, n), ""
	if folder == "sent" {
		suffix = ".sent"
	}
	letter := must(bus.Message{From: host + "." + agentName(2), Subject: "PR 12", Body: "Ready for you.\n"}.Encode())
	l.write(fmt.Sprintf("%s/agents/%s/%s/resources/%s/%s%s", catalog, host, agentName(agent), folder, name, suffix), string(letter))
	return name
}

func (l *lab) manyAgents() {
	agents := pick(l.session, 10_000, 20)
	l.declareIdle("large", agents, "")
	l.declareIdle("small", 10, "")
	l.superviseBoth()
	one, than := agentName(1), "of 10"
	what := func(command string) string { return fmt.Sprintf("`%s`, of %d agents", command, agents) }
	l.compare(what("message send"), than, l.inEither(sendArgs()...))
	l.compare(what("message reply"), than, func(catalog string) trial {
		name := l.output(inCatalog(catalog, sendArgs()...)...)
		return l.command(inCatalog(catalog, "message", "reply", name, "--as", one, "-m", "Done.")...)
	})
	l.compare(what("status"), than, l.inEither("status", one))
	l.compare(what("context read"), than, l.inEither("context", "read", one))
	for _, command := range []string{"why", "logs", "history"} {
		l.compare(what(command), than, l.inEither(command, agentName(0)))
	}
	l.compare(what("job add --to"), than, l.inEither("job", "add", "Review", "--to", one))
}

// oldMail gives an agent its past, and a DING. Mail keeps coming, since a folder at rest is the easy case.
func (l *lab) oldMail() {
	letters, one := pick(l.session, 50_000, 20), agentName(1)
	var root string
	for _, catalog := range []string{"large", "small"} {
		l.declareIdle(catalog, 10, "")
		own := declared(1, plain)
		own.ID += "-" + catalog // A host runs one exec task of an ID, in whichever catalog.
		script := l.write(catalog+".sh", l.tasks.script(1, "while read -r _; do signal; done"))
		l.write(fmt.Sprintf("%s/agents/%s/%s/agent.kdl", catalog, host, one), own.kdl(fmt.Sprintf("  argv %q\n  ding\n", script)))
		root = l.writeLetter(catalog, 1, "archive", letters)
	}
	for n := range letters / 2 {
		l.writeLetter("large", 1, "archive", n)
		l.writeLetter("large", 1, "sent", letters/2+n)
	}
	l.superviseBoth()
	l.signalled(2)
	deliver := func(catalog string) (name string, took time.Duration) {
		l.pause(breather)
		began := time.Now()
		name = l.output(inCatalog(catalog, sendArgs()...)...)
		return name, l.signalled(1).Sub(began)
	}
	answer := func(catalog, name string) {
		l.run(inCatalog(catalog, "message", "reply", name, "--as", one, "-m", "Done.")...)
	}
	archive := func(catalog, name string) time.Duration {
		return l.run(inCatalog(catalog, "message", "archive", one, name)...)
	}
	compare := func(what string, measure func(catalog string) time.Duration) {
		l.compare(fmt.Sprintf("%s, with %d old messages", what, letters), "with none", func(catalog string) trial {
			measure(catalog) // The first use makes the index.
			return func(int) time.Duration { return measure(catalog) }
		})
	}
	afterMail := func(args ...string) func(string) time.Duration {
		return func(catalog string) time.Duration {
			name, _ := deliver(catalog)
			answer(catalog, name)
			archive(catalog, name)
			return l.run(inCatalog(catalog, args...)...)
		}
	}
	first := l.run(inCatalog("large", "message", "thread", root)...)
	l.report.add(row{what: fmt.Sprintf("The first `message thread`, which indexes %d old messages", letters), unit: "ms", value: ms(first)})
	compare("`message send` starts to a typed notice", func(catalog string) time.Duration {
		name, took := deliver(catalog)
		archive(catalog, name)
		return took
	})
	compare("`message sent --since`", afterMail("message", "sent", one, "--since", "1h"))
	compare("`message thread`", afterMail("message", "thread", root))
	compare("`message archive` by short ID", func(catalog string) time.Duration {
		name, _ := deliver(catalog)
		return archive(catalog, bus.Name(name).ID())
	})
	compare("`ask --wait`, answered at once", func(catalog string) time.Duration {
		l.pause(breather)
		ask := l.start(inCatalog(catalog, "ask", one, "How far?", "--wait")...)
		l.signalled(1)
		question := string(must(bus.Real().Agent(l.path(catalog, "agents", host, one)).Names(bus.Inbox))[0])
		answer(catalog, question)
		defer archive(catalog, question)
		return l.wait(ask).Sub(ask.began)
	})
}

func (l *lab) largeWorkspace() {
	files := pick(l.session, 100_000, 20)
	for _, catalog := range []string{"large", "small"} {
		l.declareIdle(catalog, 10, "$HOME/"+catalog+"/work")
		l.write(catalog+"/work/README", "")
	}
	for n := range files {
		l.write(fmt.Sprintf("large/work/pkg%d/file%d.js", n/20, n), "")
	}
	l.superviseBoth()
	what := func(command string) string { return fmt.Sprintf("%s, with %d files in a workspace", command, files) }
	l.compare(what("`message send`"), "with none", l.inEither(sendArgs()...))
	l.compare(what("A full pass (`up --dry-run`)"), "with none", l.inEither("up", "--dry-run"))
}
