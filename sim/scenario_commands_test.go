package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/machine"
)

// do runs one command of a scenario. docs/simulator.md lists them.
func (s *scenario) do(verb string, args []string) {
	switch verb {
	case "st2":
		s.st2(args)
	case "faults":
		s.faults(s.options(args))
	case "job":
		s.job(args)
	case "end-turn":
		s.host.EndTurn(spec.AgentID(args[0]))
	case "wait":
		s.wait(s.parse(args[0]))
	case "step-clock":
		s.host.StepClock(s.parse(args[0]))
	case "sleep":
		s.host.Sleep(s.parse(args[0]))
	case "kill-st2":
		s.host.Kill()
	case "die-after":
		s.host.Faults.DieAfter = args[0]
	case "die-writing":
		s.host.Faults.DieWriting = args[0]
	case "dawdle":
		s.host.Faults.Dawdle, s.host.Faults.DawdleFor = args[0], s.options(args[1:]).duration("for", machine.SlowestStep)
	case "panic":
		s.host.Faults.PanicIn, s.host.Faults.PanicOn = args[0], args[1]
	case "overflow":
		s.host.Overflow()
	case "cut-power":
		s.host.CutPower()
	case "logs":
		s.print(strings.Join(s.host.Logs(), " "))
	case "settle":
		s.settle()
	default:
		first, count, many := strings.Cut(args[0], "*")
		n, _ := strconv.Atoi(count)
		for i := range max(n, 1) {
			name, o := first, s.options(args[1:])
			if many {
				name += strconv.Itoa(i + 1)
			}
			apart := o.duration("apart", 0)
			if s.doTo(verb, name, o); apart > 0 {
				s.wait(apart)
			}
		}
	}
}

func (s *scenario) st2(args []string) {
	switch command := fact.Command(strings.Join(args, " ")); {
	case args[0] == "unpark":
		s.host.Unpark(spec.RuntimeID(args[1]))
	case args[0] == "replace":
		s.host.Replace(spec.RuntimeID(args[1]), slices.Contains(args, "--when-idle"))
	case command == "faults ack":
		s.host.Acknowledge()
	case slices.Contains([]fact.Command{fact.Up, fact.UpOnce, fact.Down, fact.DownUndeclared}, command):
		s.host.Start(command)
	default:
		s.t.Fatalf("unknown command: st2 %s", command)
	}
}

// doTo runs a command that names an agent or a task.
func (s *scenario) doTo(verb, name string, o options) {
	agent, task := spec.AgentID(name), spec.RuntimeID(name)
	switch verb {
	case "save":
		s.host.Save(s.revised(agent, o))
	case "save-in-place":
		halves := o.number("halves", 2)
		s.host.SaveInPlace(s.revised(agent, o), halves)
	case "save-often":
		every := o.duration("every", time.Millisecond)
		for range o.number("times", 1) {
			s.host.SaveInPlace(s.agent(agent), 2)
			s.wait(every)
		}
	case "commit":
		interrupted := o.has("interrupted")
		s.commit(s.revised(agent, o), interrupted, func() { s.print(name + " is committed") })
	case "delete":
		s.host.Delete(agent)
	case "conduct":
		s.conducts[task] = machine.Conduct{
			Missing: o.has("missing"), Lifetime: o.duration("lives", 0), Exit: o.exit(), Boot: o.duration("boots", 0),
			IgnoresTerm: o.has("ignores-term"), Hang: o.duration("hangs", 0), Straggler: o.has("straggler"), Daemon: o.has("daemon"),
			Unnamed: o.has("unnamed"),
		}
	case "crash":
		s.host.Crash(task, o.exit())
	case "neighbour":
		s.host.StartNeighbour(task, s.agent(agent).Task(task).Kind, o.duration("for", time.Minute))
	case "rename":
		s.host.Rename(name)
	case "delete-record":
		s.host.DeleteRecord(task)
	case "account":
		_, kept := s.host.System.Ledger().Standing(0, task)
		s.print(fmt.Sprintf("%s has an account: %t", task, kept))
	case "kill-holder":
		s.host.KillHolder(task)
	case "start-by-hand":
		s.host.StartByHand(agent, task)
	case "reuse-pid":
		s.host.ReusePID(task, o.has("leaderless"), o.duration("for", time.Minute))
	case "outage":
		var agents []spec.AgentID
		for id := range strings.SplitSeq(name, ",") {
			agents = append(agents, spec.AgentID(id))
		}
		s.host.Outage(o.duration("for", time.Minute), o.has("told"), agents...)
	case "log-out":
		s.host.LogOut(spec.AgentID(name))
	case "rate-limit":
		s.host.RateLimit(agent, o.has("over"))
	case "do":
		s.host.Do(fact.Doing{Task: task, Busy: o.has("busy"), Prints: o.has("prints"), Draft: o.has("draft"), Frozen: o.has("frozen")})
	case "occupy":
		s.host.Occupy(task, word(o, "with", fact.HasAChild), o.duration("for", time.Minute))
	case "nudge":
		s.host.Rouse(task)
	case "write":
		s.host.WriteNotes(agent, word(o, "text", ""))
	case "send":
		s.host.Send(agent)
	case "answer":
		for _, m := range s.host.Unread(agent) {
			s.host.Archive(agent, m.Name)
		}
	case "inbox":
		s.showInbox(agent)
	default:
		s.t.Fatalf("unknown command: %s", verb)
	}
	o.done()
}

func (s *scenario) showInbox(id spec.AgentID) {
	unread := s.host.Unread(id)
	s.print(fmt.Sprintf("%s has %d unread", id, len(unread)))
	for _, m := range unread {
		for line := range strings.Lines(m.Body) {
			fmt.Fprintf(&s.out, "%s\n", strings.TrimRight(fmt.Sprintf("%12s| %s", "", line), " \n"))
		}
	}
}

// revised returns an agent, new or not, with the options applied.
func (s *scenario) revised(id spec.AgentID, o options) *fact.Agent {
	a := cmp.Or(s.agent(id), &fact.Agent{
		ID: id, Host: s.fleet.Host, State: spec.Running, Restart: spec.DefaultRestart(),
		Tasks: []fact.Task{{ID: spec.RuntimeID(id), Name: spec.MainTask, Kind: spec.PTY}},
	}).Clone()
	main, r := a.Main(), &a.Restart
	main.Harness, main.Keep, main.AdoptOnly = o.has("harness") || main.Harness, o.has("keep") || main.Keep, o.has("adopt-only") || main.AdoptOnly
	main.Kind = word(o, "kind", main.Kind)
	a.Host, a.Supervisor, a.State, a.Name = word(o, "host", a.Host), word(o, "under", a.Supervisor), word(o, "state", a.State), word(o, "name", a.Name)
	r.Mode, r.Attempts = word(o, "mode", r.Mode), o.number("attempts", r.Attempts)
	r.Interval, r.Delay = o.duration("interval", r.Interval), o.duration("delay", r.Delay)
	if every := o.duration("schedule", 0); every > 0 {
		a.Schedule = fact.Schedule{Every: every, Skip: o.has("skip")}
	}
	a.SleepAfter = o.duration("sleep-after", a.SleepAfter)
	if o.has("ding") {
		a.Tasks = append(a.Tasks, companionOf(id))
	}
	if kind := word[spec.TaskKind](o, "side", ""); kind != "" {
		a.Tasks = append(a.Tasks, fact.Task{ID: spec.RuntimeID(id + ".side"), Name: "side", Kind: kind})
	}
	s.mean(a)
	return a
}

func (s *scenario) faults(o options) {
	always := func(name string) float64 { return map[bool]float64{true: 1}[o.has(name)] }
	s.host.Faults = machine.Faults{
		DiskFull: o.has("disk-full"), LostEvent: always("lost-events"), KernelError: always("kernel-errors"), PagerError: always("pager-errors"),
		BlindToDeclarations: o.has("blind-to-declarations"), BlindToCommits: o.has("blind-to-commits"), FewDescriptors: o.has("few-descriptors"),
		Unrenderable: word[spec.AgentID](o, "unrenderable", ""), Unreadable: word(o, "unreadable", ""),
	}
	o.done()
}

func (s *scenario) parse(text string) time.Duration { return parseDuration(s.t, text) }

func parseDuration(t *testing.T, text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// options holds a command's words of the forms name and name=value. Each is taken once.
type options struct {
	t      *testing.T
	values map[string]string
}

func (s *scenario) options(words []string) options {
	o := options{t: s.t, values: map[string]string{}}
	for _, w := range words {
		name, value, _ := strings.Cut(w, "=")
		o.values[name] = value
	}
	return o
}

func (o options) take(name string) (string, bool) {
	value, ok := o.values[name]
	delete(o.values, name)
	return value, ok
}

func (o options) has(name string) bool {
	_, ok := o.take(name)
	return ok
}

func word[T ~string](o options, name string, otherwise T) T {
	if value, ok := o.take(name); ok {
		return T(value)
	}
	return otherwise
}

func (o options) duration(name string, otherwise time.Duration) time.Duration {
	return parseDuration(o.t, word(o, name, otherwise.String()))
}

func (o options) number(name string, otherwise int) int {
	n, err := strconv.Atoi(word(o, name, strconv.Itoa(otherwise)))
	if err != nil {
		o.t.Fatal(err)
	}
	return n
}

func (o options) exit() messages.Exit { return messages.Exit{Known: true, Code: o.number("code", 1)} }

func (o options) done() {
	if len(o.values) > 0 {
		o.t.Fatalf("unknown options: %v", o.values)
	}
}
