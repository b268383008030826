package catalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// taskDraft is a task before it inherits from its agent. Its Env and Tags are
// in the order written.
type taskDraft struct {
	spec.Task
	node *kdl.Node
}

func (d *agentDecoder) companion(_ *spec.Agent, n *kdl.Node) {
	if len(n.Entries) == 0 || d.flag(n) {
		d.ding = n
	}
}

func (d *agentDecoder) runtimeID(t *spec.Task, n *kdl.Node) {
	t.RuntimeID = spec.RuntimeID(d.checked(n, func(s string) error { return spec.RuntimeID(s).Check() }))
}

func (d *agentDecoder) argv(t *spec.Task, n *kdl.Node) {
	before := d.errors
	if t.Argv = d.texts(n); d.errors == before && (len(t.Argv) == 0 || t.Argv[0] == "") {
		d.fail(n, "argv needs a program as its first string")
	}
}

func (d *agentDecoder) env(t *spec.Task, n *kdl.Node) {
	for i := range d.block(n) {
		v, _ := sole(&n.Children[i])
		t.Env = d.pair(t.Env, "env", n.Children[i].Span.Start, n.Children[i].Name, v)
	}
}

func (d *agentDecoder) envFiles(t *spec.Task, n *kdl.Node) {
	before := d.errors
	paths := d.texts(n)
	if d.errors == before && (len(paths) == 0 || slices.Contains(paths, "")) {
		d.fail(n, "env-file needs the path of a file")
	}
	t.EnvFiles = append(t.EnvFiles, paths...)
}

func (d *agentDecoder) tags(t *spec.Task, n *kdl.Node) {
	if len(n.Args()) > 0 || len(n.Children) > 0 {
		d.fail(n, `tags takes only pairs, such as key="value"`)
		return
	}
	for _, e := range n.Entries {
		t.Tags = d.pair(t.Tags, "tag", e.Span.Start, e.Name, e.Value)
	}
}

func (d *decoder) pair(pairs spec.Pairs, field string, at int, key string, v kdl.Value) spec.Pairs {
	value, ok := plain(v)
	switch {
	case key == "" || strings.Contains(key, "=") || strings.Contains(key, "\x00"):
		d.report(Error, d.code, at, "%s name %q cannot be empty or hold '='", field, key)
	case !ok:
		d.report(Error, d.code, at, "%s %q takes exactly one string, in quotes", field, key)
	}
	return append(pairs, spec.Pair{Key: key, Value: value})
}

func (d *agentDecoder) task(_ *spec.Agent, block *kdl.Node) {
	t := taskDraft{node: block, Task: spec.Task{Kind: spec.PTY}}
	if block.Name == "exec" {
		t.Kind = spec.Exec
	}
	if t.Name, _ = d.label(block); t.Name == "" {
		d.report(Error, UnknownTaskKind, block.Span.Start, `this %s task has no name: write %[1]s "name" { … }`, block.Name)
		return
	}
	d.check(block, spec.CheckClean("a task's name", t.Name))
	readAll(d, taskFields, "task", &t.Task, block.Children, new(seen))
	d.tasks = append(d.tasks, t)
}

// lowerTasks turns every way of declaring a process into the agent's tasks.
func (d *agentDecoder) lowerTasks() {
	a, main := d.a, d.main
	shared, sharedFiles := settled(main.Env), slices.Clip(main.EnvFiles)
	drafts := make([]taskDraft, 0, 2)
	if a.Harness != nil && main.HasLaunch() {
		d.fail(d.harness, "the %s block launches the agent: remove command or argv, or use session-driver instead", d.harness.Name)
	}
	if main.Harness = a.Harness; main.HasLaunch() {
		main.RuntimeID, main.Env, main.EnvFiles = spec.RuntimeID(a.ID), nil, nil
		drafts = append(drafts, main)
	}
	if d.ding != nil {
		drafts = append(drafts, taskDraft{node: d.ding, Task: spec.Task{Name: spec.DingTask, Kind: spec.Exec, Derived: true}})
	}
	drafts = append(drafts, d.tasks...)
	slices.SortStableFunc(drafts, func(x, y taskDraft) int { return strings.Compare(x.Name, y.Name) })
	a.Tasks = make([]spec.Task, len(drafts))
	for i, t := range drafts {
		if i > 0 && drafts[i-1].Name == t.Name {
			d.fail(t.node, "the agent already has a task named %q, from line %d: rename or remove one", t.Name, d.line(drafts[i-1].node.Span.Start))
		}
		if t.RuntimeID == "" {
			t.RuntimeID = spec.RuntimeID(string(a.ID) + "." + t.Name)
		}
		if d.errors == 0 { // A fault in one of its parts has been reported already.
			d.check(t.node, t.RuntimeID.Check())
		}
		if len(t.Env) == 0 {
			t.Env = shared
		} else {
			t.Env = settled(slices.Concat(shared, t.Env))
		}
		t.EnvFiles, t.Tags = append(sharedFiles, t.EnvFiles...), settled(t.Tags)
		t.Keep, t.Lifecycle = t.Keep || a.Keep, cmp.Or(t.Lifecycle, spec.Service)
		t.LeaveDaemons = !t.Derived && (t.LeaveDaemons || main.LeaveDaemons)
		a.Tasks[i] = t.Task
		d.checkTask(t)
	}
}

// checkTask names the fields of a task that cannot all take effect.
func (d *agentDecoder) checkTask(t taskDraft) {
	last := func(names ...string) *kdl.Node {
		for i, n := range slices.Backward(t.node.Children) {
			if slices.Contains(names, n.Name) {
				return &t.node.Children[i]
			}
		}
		return t.node
	}
	if t.Command != "" && len(t.Argv) > 0 {
		d.fail(last("command", "argv"), "command and argv cannot both be declared: keep one")
	}
	if t.Kind != spec.PTY || len(t.Tags) == 0 {
		return
	}
	launch := spec.Launch{Task: t.Name, Tags: t.Tags, Keep: t.Keep, Presentation: d.a.Presentation(&t.Task)}
	effective := launch.SessionTags()
	for _, tag := range t.Tags {
		if value, kept := effective.Get(tag.Key); !kept || value != tag.Value {
			d.report(Warning, IgnoredField, last("tags").Span.Start, "tag %q is ignored, since st2 sets it on this terminal: choose another name", tag.Key)
		}
	}
}

// settled puts pairs in key order, in place. The last value of a key wins.
func settled(pairs spec.Pairs) spec.Pairs {
	slices.SortStableFunc(pairs, func(x, y spec.Pair) int { return strings.Compare(x.Key, y.Key) })
	kept := pairs[:0]
	for i, p := range pairs {
		if i+1 == len(pairs) || pairs[i+1].Key != p.Key {
			kept = append(kept, p)
		}
	}
	return slices.Clip(kept)
}

func (d *agentDecoder) resource(a *spec.Agent, n *kdl.Node) {
	before := d.errors
	props := d.properties(n, "uri", "_tag", "reason", "inactive-reason", "selector")
	args := n.Args()
	if len(args) != 1 || !isText(args[0].Value) || len(n.Children) > 0 {
		d.fail(n, `a resource takes one name and no children: write resource "name" uri="…"`)
		return
	}
	get := func(name string) string { value, _ := props.Get(name); return value }
	r := spec.Resource{Name: args[0].Text, URI: get("uri"), Tag: get("_tag"), Reason: get("reason"), InactiveReason: get("inactive-reason")}
	if r.URI != "" || d.errors == before {
		d.check(n, r.Check())
	} else if uri := n.Prop("uri"); uri != nil {
		d.fail(n, "resource '%s' uri must be an exact absolute URI", r.Name)
	}
	if selector := get("selector"); selector != "" {
		if r.Selector = json.RawMessage(selector); !json.Valid(r.Selector) {
			d.fail(n, "the selector of resource '%s' must hold JSON", r.Name)
		}
	}
	if d.resourceNames[r.Name] {
		d.fail(n, "duplicate resource binding '%s': rename or remove one", r.Name)
	}
	d.resourceNames[r.Name] = true
	a.Resources = append(a.Resources, r)
}
