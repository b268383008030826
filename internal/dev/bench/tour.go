//go:build linux

package bench

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	tourRounds = 3
	// growthSlack is how far past linear a command may seem to grow, from noise and colder caches.
	growthSlack = 1.5
)

// tour holds the commands that no other group times, in an order in which each
// can succeed, after two to compare them with. Each round has an agent of its
// own: WHO is its name, ID its ID and terminal, and LETTER is in its inbox. OLD
// is a retired agent, NEW a free name, and DIR a snapshot whose digest is SUM.
var tour = []struct{ name, args string }{
	{"st2 validate", "--host lab"},
	{"st2 tasks", "--host lab"},
	{"st2", "--host lab"},
	{"st2 ls", ""},
	{"st2 up --dry-run", "--host lab"},
	{"st2 why", "WHO --host lab"},
	{"st2 logs", "WHO --host lab"},
	{"st2 faults", "--host lab"},
	{"st2 unpark --all", "--host lab"},
	{"st2 agents", "--host lab"},
	{"st2 status --set", "busy --as WHO --host lab"},
	{"st2 activity --set", "building --as WHO --host lab"},
	{"st2 ask", "WHO Ready? --host lab"},
	{"st2 message wait", "WHO --host lab"},
	{"st2 message read", "WHO LETTER --host lab"},
	{"st2 message reply", "LETTER -m Done. --as WHO --host lab"},
	{"st2 message status", "LETTER --host lab"},
	{"st2 message thread", "LETTER --host lab"},
	{"st2 message sent", "--as WHO --host lab"},
	{"st2 message archive", "WHO LETTER --host lab"},
	{"st2 context append", "--decision Wait --why Review --as WHO --host lab"},
	{"st2 context read", "WHO --full --host lab"},
	{"st2 resource add", "work --uri issue://shop/7 --reason Assigned --agent WHO --host lab"},
	{"st2 resource ls", "WHO --host lab"},
	{"st2 catalog graph", "--host lab"},
	{"st2 catalog snapshot", "--output DIR"},
	{"st2 catalog digest", "--prepared DIR"},
	{"st2 catalog diff", "--prepared DIR --expect-sha256 SUM"},
	{"st2 catalog migrate-ids", "--dry-run --host lab"},
	{"st2 catalog archive", "--identity OLD --host lab"},
	{"st2 catalog unarchive", "OLD --host lab"},
	{"st2 agent new", "NEW --host lab -- sleep 86400"},
	{"pty list", ""},
	{"pty stats", ""},
	{"pty peek", "ID"},
	{"pty send", "ID hello"},
	{"pty tag", "ID role=worker"},
	{"pty events --recent", "ID"},
	{"st2 replace", "WHO --host lab"},
	{"st2 agent desired-state", "WHO suspended --reason Review --host lab"},
}

// measureCommands shows how each command grows between the two largest fleets.
func measureCommands(s *session, _ int) {
	sizes := slices.Sorted(slices.Values(s.Sizes))
	sizes = sizes[max(0, len(sizes)-2):]
	times := make([][]float64, len(sizes))
	for i, agents := range sizes {
		if !s.experiment(fmt.Sprintf("a fleet of %d", agents), func(l *lab) { times[i] = l.tour(agents) }) {
			return
		}
	}
	for i, command := range tour {
		next := row{what: "`" + command.name + "`", unit: "ms", agents: sizes[len(sizes)-1], value: times[len(sizes)-1][i]}
		if len(sizes) == 2 {
			next.against, next.target = figure{fmt.Sprintf("with %d:", sizes[0]), times[0][i]}, atMost(growthSlack*float64(sizes[1])/float64(sizes[0]))
		}
		s.report.add(next)
	}
}

// tour times each command on a running fleet, in which a tenth are terminals.
func (l *lab) tour(agents int) (times []float64) {
	rounds := min(pick(l.session, tourRounds, 1), agents-1)
	for i := range agents {
		l.writeTask(i)
		if i > max(rounds, agents/10) {
			l.declare(i, plain)
		} else {
			l.write(agentDir(i)+"/agent.kdl", declared(i, plain).kdl(fmt.Sprintf("  argv %q\n", l.path(taskPath(i)))))
		}
	}
	l.write("catalog/catalog.kdl", fmt.Sprintf("catalog { pty-root %q; }\n", l.path("pty")))
	l.env = append(l.env, "PTY_ROOT="+l.path("pty"))
	var words []map[string]string
	for round := range rounds {
		who, old := round+1, agents+round
		l.write(agentDir(old)+"/agent.kdl", declared(old, plain).kdl("  argv \"true\"\n  desired-state \"retired\" reason=\"Done\"\n"))
		words = append(words, map[string]string{
			"WHO": agentName(who), "ID": agentID(who), "LETTER": l.output(sendTo(who)...),
			"OLD": agentName(old), "NEW": "new" + strconv.Itoa(round), "DIR": l.path("snapshot" + strconv.Itoa(round)),
		})
	}
	l.start(st2Up...)
	l.signalled(agents)
	l.settle()
	for _, command := range tour {
		var taken []time.Duration
		for _, own := range words {
			argv := strings.Fields(command.name + " " + command.args)
			for i, word := range argv {
				argv[i] = cmp.Or(own[word], word)
			}
			p := l.startTo(l.path("output"), argv...)
			taken = append(taken, l.wait(p).Sub(p.began))
			if command.name == "st2 catalog digest" {
				own["SUM"] = strings.TrimSpace(string(must(os.ReadFile(l.path("output")))))
			}
		}
		times = append(times, median(taken))
	}
	return times
}
