package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// field is all that st2 knows of one field of a T. Decoding in the three
// formats, the warnings about slips and repeats, and diffs read these tables
// and name no field themselves. Rows give no keys, so that none can omit a part.
type field[T any] struct {
	name   string
	traits traits
	read   func(d *agentDecoder, into *T, n *kdl.Node)
	// show lists what a diff compares.
	show func(v values, of *T)
}

type traits uint16

const (
	// many lets a field be written more than once.
	many traits = 1 << iota
	// naming fields have an issue code of their own for a repeat.
	naming
	// declaring fields tell a declaration from a file that shares its extension.
	declaring
	// launching fields give an agent a task, which a slip in their name would hide.
	launching
	// noNull marks where JSON's null is too easily taken for a choice.
	noNull
	// inherited task fields also stand in an agent, for its main task.
	inherited
	// inert fields hold anything, unchecked.
	inert

	// How TOML and JSON spell a field that is no single value: a list of strings,
	// that or one string, a table of properties, of values or of further fields,
	// and a table in which each key names one node.
	asList
	asListOrOne
	asProperties
	asValues
	asFields
	asMembers
)

func (t traits) has(any traits) bool { return t&any != 0 }

var agentFields = slices.Concat([]field[spec.Agent]{
	{"id", naming, (*agentDecoder).id, func(v values, a *spec.Agent) { v.textIf(a.ExplicitID, "id", string(a.ID)) }},
	{"address", naming, (*agentDecoder).address, func(v values, a *spec.Agent) { v.textIf(a.ExplicitAddress, "address", string(a.Address)) }},
	{"identity", naming | declaring, (*agentDecoder).identity, func(v values, a *spec.Agent) { v.text("identity", string(a.Identity)) }},
	{"host", naming, (*agentDecoder).host, func(v values, a *spec.Agent) { v.text("host", string(a.Host)) }},
	textField("name", 0, spec.CheckName, func(a *spec.Agent) *string { return &a.Name }),
	textField("description", 0, spec.CheckDescription, func(a *spec.Agent) *string { return &a.Description }),
	textField("role", 0, func(string) error { return nil }, func(a *spec.Agent) *string { return &a.Role }),
	textField("supervisor", 0, nil, func(a *spec.Agent) *string { return &a.Supervisor }),
	textField("workspace", 0, nil, func(a *spec.Agent) *string { return &a.Workspace }),
	flagField("keep", 0, func(a *spec.Agent) *bool { return &a.Keep }),
	{"type", 0, (*agentDecoder).kind, func(v values, _ *spec.Agent) { v.put("type", stringField, "service", true) }},
	{"desired-state", declaring | noNull, (*agentDecoder).desired, values.desired},
	{"retired", declaring | noNull, (*agentDecoder).desired, func(v values, a *spec.Agent) { v.flag("retired", a.Desired.State == spec.Retired) }},
	{"restart", many | asFields, (*agentDecoder).restart, func(v values, a *spec.Agent) { showAll(v.below("restart"), restartFields, &a.Restart) }},
	{"sleep-after", 0, func(d *agentDecoder, a *spec.Agent, n *kdl.Node) { a.SleepAfter = d.wait(n) }, func(v values, a *spec.Agent) {
		if a.SleepAfter > 0 {
			v.put("sleep-after-ms", lengthField, a.SleepAfter.String(), false)
		}
	}},
	{"budget", asFields, (*agentDecoder).budget, values.budget},
	{"meta", many | inert | asValues, (*agentDecoder).meta, func(v values, a *spec.Agent) { v.below("meta").list("managed-by", a.ManagedBy) }},
	{"ding", declaring | launching, (*agentDecoder).companion, inTasks},
	{"pty", many | declaring | launching | asMembers, (*agentDecoder).task, inTasks},
	{"exec", many | declaring | launching | asMembers, (*agentDecoder).task, inTasks},
	{"resource", many | declaring | asMembers, (*agentDecoder).resource, values.resources},
	{"render", many, (*agentDecoder).render, values.renders},
	{"session-driver", many | declaring | noNull, readDelivery, func(v values, a *spec.Agent) { v.text("session-driver", string(a.Driver)) }},
	{"deliver", many | declaring | noNull, readDelivery, func(v values, a *spec.Agent) { v.text("delivery", string(a.Deliver)) }},
	{"delivery-readiness", many | declaring | noNull, readDelivery, func(v values, a *spec.Agent) { v.object("delivery-readiness", a.Readiness) }},
	{"allow-bus", many | asListOrOne, readDelivery, func(v values, a *spec.Agent) { v.object("allow-bus", a.AllowBus) }},
	{"schedule", many | asMembers, (*agentDecoder).schedule, values.schedules},
	{"stream", many | declaring | launching | asMembers, (*agentDecoder).stream, values.streams},
}, harnessFields(), mainTaskFields())

var taskFields = []field[spec.Task]{
	{"id", 0, (*agentDecoder).runtimeID, func(v values, t *spec.Task) { v.text("id", string(t.RuntimeID)) }},
	textField("command", inherited|declaring|launching, nil, func(t *spec.Task) *string { return &t.Command }),
	{"argv", inherited | declaring | launching | asList, (*agentDecoder).argv, values.argv},
	{"cwd", 0, func(d *agentDecoder, t *spec.Task, n *kdl.Node) { t.Cwd = d.nonEmpty(n) }, func(v values, t *spec.Task) {
		cwd := cmp.Or(t.Cwd, v.workspace)
		v.put("cwd", stringField, cwd, cwd == v.workspace)
	}},
	flagField("keep", 0, func(t *spec.Task) *bool { return &t.Keep }),
	flagField("leave-daemons", inherited, func(t *spec.Task) *bool { return &t.LeaveDaemons }),
	choiceField("lifecycle", inherited|noNull, func(t *spec.Task) *spec.Lifecycle { return &t.Lifecycle }, spec.Service, spec.AdoptOnly),
	{"tags", many | asProperties, (*agentDecoder).tags, func(v values, t *spec.Task) { v.pairs("tags", t.Tags) }},
	{"env", many | inherited | asValues, (*agentDecoder).env, func(v values, t *spec.Task) { v.pairs("env", t.Env) }},
	{"env-file", many | inherited | asListOrOne, (*agentDecoder).envFiles, func(v values, t *spec.Task) { v.list("env-file", t.EnvFiles) }},
}

var restartFields = []field[spec.Restart]{
	{"attempts", 0, func(d *agentDecoder, r *spec.Restart, n *kdl.Node) { r.Attempts = d.count(n, 0) }, func(v values, r *spec.Restart) {
		v.put("attempts", numberField, strconv.Itoa(r.Attempts), r.Attempts == spec.DefaultRestart().Attempts)
	}},
	durationField("interval", spec.DefaultRestart().Interval, func(r *spec.Restart) *time.Duration { return &r.Interval }),
	durationField("delay", spec.DefaultRestart().Delay, func(r *spec.Restart) *time.Duration { return &r.Delay }),
	choiceField("mode", 0, func(r *spec.Restart) *spec.RestartMode { return &r.Mode }, spec.Delay, spec.Fail),
}

// misplaced gives, by block, the remedy for names that look as if they worked there.
var misplaced = map[string]map[string]string{
	"agent": {
		"cwd":    "an agent's directory is its workspace",
		"tags":   `tags belong in a task, such as pty "name" { … }`,
		"resume": "a harness block resumes its conversation by itself",
	},
	"task": {
		"workspace": "a task's directory is its cwd",
		"restart":   "restart belongs in the agent, and applies to all of its tasks",
	},
}
