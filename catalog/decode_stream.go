package catalog

import (
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A declaration that loads on one host must load on all.

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

var streamFields = []field[spec.Task]{
	*lookUp(taskFields, "command"),
	*lookUp(taskFields, "argv"),
	{"every", 0, func(d *agentDecoder, _ *spec.Task, n *kdl.Node) {
		d.fail(n, "stream `every` is reserved: for mail at set times, declare a schedule")
	}, func(values, *spec.Task) {}},
}

var scheduleFields = []field[spec.Schedule]{
	{"every", 0, (*agentDecoder).period, func(v values, s *spec.Schedule) {
		if s.Every > 0 {
			v.put("every-ms", lengthField, s.Every.String(), false)
		}
	}},
	{"cron", 0, (*agentDecoder).cron, func(v values, s *spec.Schedule) { v.text("cron", s.Cron.Text) }},
	{"time-zone", 0, (*agentDecoder).timeZone, func(v values, s *spec.Schedule) { v.textIf(s.Zone != nil, "time-zone", s.Zone.String()) }},
	choiceField("catch-up", 0, func(s *spec.Schedule) *spec.CatchUp { return &s.CatchUp }, spec.CatchUpLatest, spec.CatchUpSkip),
	textField("ding", 0, nil, func(s *spec.Schedule) *string { return &s.Text }),
}

// addStream names a stream or a schedule. The two share their names.
func (d *agentDecoder) addStream(block *kdl.Node, schedule *spec.Schedule) spec.StreamName {
	label, _ := d.label(block)
	name := spec.StreamName(label)
	if err := name.Check(); err != nil {
		d.fail(block, "%s: %v", block.Name, err)
	} else if d.a.Stream(name) != nil {
		d.fail(block, "the agent already has a stream or schedule named %q: rename or remove one", name)
	}
	d.a.Streams = append(d.a.Streams, spec.Stream{Name: name, Schedule: schedule})
	return name
}

func (d *agentDecoder) stream(_ *spec.Agent, block *kdl.Node) {
	t := taskDraft{node: block, Task: spec.Task{Name: d.addStream(block, nil).Task(), Kind: spec.Exec}}
	for _, n := range readAll(d, streamFields, "stream", &t.Task, block.Children, new(seen)) {
		d.report(Warning, IgnoredField, n.Span.Start, "%s is ignored here: a stream takes command or argv, and the rest from its agent", n.Name)
	}
	if t.Command != "" && len(t.Argv) > 0 {
		d.fail(block, "a stream takes at most one of `command` or `argv`: keep one")
	} else if t.HasLaunch() {
		d.producers = append(d.producers, t)
	}
}

// lowerStreams adds the streams' tasks to those that are written out.
func (d *agentDecoder) lowerStreams() {
	written := d.tasks
	for _, t := range d.producers {
		if slices.ContainsFunc(written, func(other taskDraft) bool { return other.Name == t.Name }) {
			d.fail(t.node, "the agent declares both `stream %q` and a task named `%s`: rename one", t.node.Entries[0].Text, t.Name)
		} else {
			d.tasks = append(d.tasks, t)
		}
	}
	slices.SortFunc(d.a.Streams, func(x, y spec.Stream) int { return strings.Compare(string(x.Name), string(y.Name)) })
}

func (d *agentDecoder) schedule(_ *spec.Agent, block *kdl.Node) {
	s, before := &spec.Schedule{CatchUp: spec.CatchUpLatest}, d.errors
	d.addStream(block, s)
	for _, n := range readAll(d, scheduleFields, "schedule", s, block.Children, new(seen)) {
		d.report(Warning, IgnoredField, n.Span.Start, "%s is ignored here: a schedule takes every, cron, time-zone, catch-up and ding", n.Name)
	}
	switch {
	case d.errors > before:
	case (s.Every > 0) == (s.Cron.Text != ""):
		d.fail(block, `a schedule takes exactly one of every "2h" or cron "0 9 * * 1-5"`)
	case s.Every > 0 && s.Zone != nil:
		d.fail(block, "time-zone has no effect on every: remove it, or use cron")
	case strings.TrimSpace(s.Text) == "":
		d.fail(block, `a schedule needs its message: add ding "TEXT"`)
	}
}

func (d *agentDecoder) period(s *spec.Schedule, n *kdl.Node) {
	before := d.errors
	if s.Every = d.duration(n); d.errors == before && s.Every < spec.ShortestPeriod {
		d.fail(n, "every must be at least %s", spec.FormatDuration(spec.ShortestPeriod))
	}
}

func (d *agentDecoder) cron(s *spec.Schedule, n *kdl.Node) {
	text, ok := d.text(n)
	var err error
	if s.Cron, err = spec.ParseCron(text); ok && err != nil {
		d.fail(n, "cannot use cron %.80q: %v", text, err)
	}
}

// zones holds each zone's table once, for all declarations.
var zones sync.Map

func (d *agentDecoder) timeZone(s *spec.Schedule, n *kdl.Node) {
	name := d.nonEmpty(n)
	zone, known := zones.Load(name)
	if !known {
		loaded, err := time.LoadLocation(name)
		if err != nil || loaded == time.Local {
			d.fail(n, `unknown time-zone %.80q: give an IANA name, such as "Europe/Berlin" or "UTC"`, name)
			return
		}
		zone, _ = zones.LoadOrStore(name, loaded)
	}
	s.Zone = zone.(*time.Location)
}

func (v values) streams(a *spec.Agent) {
	for _, s := range a.Streams {
		if s.Schedule == nil {
			v.below("streams").put(string(s.Name), objectField, "", false)
		}
	}
}

func (v values) schedules(a *spec.Agent) {
	for _, s := range a.Streams {
		if s.Schedule != nil {
			showAll(v.below("schedules", string(s.Name)), scheduleFields, s.Schedule)
		}
	}
}
