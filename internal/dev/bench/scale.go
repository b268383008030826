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

func (l *lab) oldMail() {
	letters := pick(l.session, 50_000, 20)
	var root string
	for _, catalog := range []string{"large", "small"} {
		l.declareIdle(catalog, 10, "")
		root = l.writeLetter(catalog, 1, "archive", letters)
	}
	for n := range letters / 2 {
		l.writeLetter("large", 1, "archive", n)
		l.writeLetter("large", 1, "sent", letters/2+n)
	}
	l.superviseBoth()
	what := func(command string) string { return fmt.Sprintf("`%s`, with %d old messages", command, letters) }
	l.compare(what("message send"), "with none", l.inEither(sendArgs()...))
	l.compare(what("message thread"), "with none", l.inEither("message", "thread", root))
	l.compare(what("message sent --since"), "with none", l.inEither("message", "sent", agentName(1), "--since", "1h"))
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
