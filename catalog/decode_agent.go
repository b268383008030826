package catalog

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// agentDecoder reads one agent node. It keeps the nodes that later rules
// must point at.
type agentDecoder struct {
	*decoder
	a    *spec.Agent
	seen seen
	// restartSeen spans the restart blocks, which merge.
	restartSeen seen
	// main gathers the compact task, whose env every other task inherits.
	main taskDraft
	// tasks holds the named tasks as written, and producers those of the streams.
	tasks, producers                            []taskDraft
	ding, harness, deliver, readiness, allowBus *kdl.Node
	resourceNames                               map[string]bool
}

// agent reads the index-th agent node of the file.
func (d *decoder) agent(n *kdl.Node, index int, host spec.Host) *spec.Agent {
	firstIssue := len(d.file.Issues)
	source := spec.Source{Path: d.file.Path, Dir: filepath.Dir(d.file.Path), Format: d.file.Format, Line: d.line(n.Span.Start), Index: index}
	a := &spec.Agent{Source: source, Desired: spec.Desired{State: spec.Running}, Restart: spec.DefaultRestart()}
	ad := &agentDecoder{decoder: d, a: a, resourceNames: map[string]bool{}}
	ad.main = taskDraft{node: n, Task: spec.Task{Name: spec.MainTask, Kind: spec.PTY}}
	if name, ok := d.label(n); ok && d.straightQuotes(n, false) {
		d.check(n, checkPlace("identity", name))
		a.Identity, a.Source.IdentityFrom = spec.Identity(name), spec.FromDeclaration
	}
	unknown := readAll(ad, agentFields, "agent", a, n.Children, &ad.seen)
	ad.place(n, host)
	ad.checkDelivery()
	ad.lowerStreams()
	ad.lowerTasks()
	ad.checkDriver()
	if !a.Runnable() && d.errors == 0 {
		for _, child := range unknown {
			d.hidesTask(IgnoredField, child.Span.Start, "unknown field %q is ignored, and the agent has nothing to launch: check its spelling", child.Name)
		}
	}
	slices.SortFunc(a.Resources, func(x, y spec.Resource) int { return strings.Compare(x.Name, y.Name) })
	for i := firstIssue; i < len(d.file.Issues); i++ {
		d.file.Issues[i].Agent = a.Identity
	}
	return a
}

// checkPlace checks an identity or a host, both of which name folders.
func checkPlace(field, text string) error {
	if text == "." || text == ".." || strings.Contains(text, "/") {
		return fmt.Errorf("%s %q must be usable as a folder's name", field, text)
	}
	return spec.CheckClean(field, text)
}

// CheckHost refuses a host that no declaration could name.
func CheckHost(host spec.Host) error { return checkPlace("the host", string(host)) }

func (d *agentDecoder) id(a *spec.Agent, n *kdl.Node) {
	a.ID, a.ExplicitID = spec.AgentID(d.checked(n, func(s string) error { return spec.AgentID(s).Check() })), true
}

func (d *agentDecoder) address(a *spec.Agent, n *kdl.Node) {
	a.Address, a.ExplicitAddress = spec.Address(d.checked(n, func(s string) error { return spec.Address(s).Check() })), true
}

func (d *agentDecoder) identity(a *spec.Agent, n *kdl.Node) {
	if text := d.checked(n, func(s string) error { return checkPlace(n.Name, s) }); text != "" {
		a.Identity, a.Source.IdentityFrom = spec.Identity(text), spec.FromDeclaration
	}
}

func (d *agentDecoder) host(a *spec.Agent, n *kdl.Node) {
	if text := d.checked(n, func(s string) error { return checkPlace(n.Name, s) }); text != "" {
		a.Host, a.Source.HostFrom = spec.Host(text), spec.FromDeclaration
	}
}

func (d *agentDecoder) meta(a *spec.Agent, n *kdl.Node) {
	for i := range n.Children {
		if marker := &n.Children[i]; strings.ReplaceAll(marker.Name, "_", "-") == "managed-by" && d.straightQuotes(marker, false) {
			text, _ := d.text(marker)
			a.ManagedBy = append(a.ManagedBy, text)
		}
	}
}

func (d *agentDecoder) kind(_ *spec.Agent, n *kdl.Node) {
	if text, ok := d.text(n); ok && text != "service" {
		d.report(Error, UnknownType, n.Span.Start, `unknown type %q: the only type is "service"`, text)
	}
}

func (d *agentDecoder) desired(a *spec.Agent, n *kdl.Node) {
	if a.Source.Written.Has(spec.RetiredField | spec.DesiredStateField) {
		d.fail(n, "retired and desired-state cannot be mixed: keep only desired-state")
		return
	}
	if n.Name == "retired" {
		a.Source.Written |= spec.RetiredField
		if d.flag(n) {
			a.Desired = spec.Desired{State: spec.Retired, Legacy: true}
		}
		return
	}
	a.Source.Written |= spec.DesiredStateField
	before := d.errors
	props := d.properties(n, "reason")
	args := n.Args()
	if len(args) != 1 || !isText(args[0].Value) || len(n.Children) > 0 {
		d.fail(n, "desired-state takes one of running, suspended or retired, and a reason for the last two")
	}
	if d.errors == before {
		a.Desired.State = spec.DesiredState(args[0].Text)
		a.Desired.Reason, _ = props.Get("reason")
		d.check(n, a.Desired.Check())
	}
}

// properties reads a closed set of properties, each a string that is written
// once and is not empty.
func (d *decoder) properties(n *kdl.Node, allowed ...string) spec.Pairs {
	var props spec.Pairs
	for _, e := range n.Entries {
		_, repeated := props.Get(e.Name)
		fail := func(format string, args ...any) { d.report(Error, d.code, e.Span.Start, format, args...) }
		switch {
		case !e.Prop:
		case !slices.Contains(allowed, e.Name) && d.file.Format == spec.KDL:
			fail("%s has unsupported property `%s`: it takes %s", n.Name, e.Name, strings.Join(allowed, ", "))
		case !slices.Contains(allowed, e.Name):
			fail("%s has unknown field `%s`: it takes %s", n.Name, e.Name, strings.ReplaceAll(strings.Join(allowed, ", "), "-", "_"))
		case repeated:
			fail("%s has duplicate property `%s`: keep one", n.Name, e.Name)
		case !isText(e.Value) || e.Text == "":
			fail("%s `%s` must be a non-empty string", n.Name, e.Name)
		default:
			props.Set(e.Name, e.Text)
		}
	}
	return props
}

func (d *agentDecoder) restart(a *spec.Agent, n *kdl.Node) {
	readAll(d, restartFields, "restart", &a.Restart, d.block(n), &d.restartSeen)
}

func (d *agentDecoder) render(a *spec.Agent, n *kdl.Node) {
	for i := range d.block(n) {
		a.Render = append(a.Render, d.renderOps(&n.Children[i])...)
	}
}

// checkDriver refuses a label that the rest of the declaration belies.
func (d *agentDecoder) checkDriver() {
	a := d.a
	if r := a.Readiness; r != nil && r.Harness == a.Driver && r.Kind == spec.Anonymous && r.Harness != spec.OMP {
		d.report(Error, NativeDriverMismatch, d.readiness.Span.Start, `only omp runs without an account: write delivery-readiness "credential" for %s`, a.Driver)
	}
	main := a.Task(spec.MainTask)
	if main == nil || a.Driver == "" {
		return
	}
	words := append(strings.Fields(strings.TrimPrefix(main.Command, "exec ")), main.Argv...)
	if len(words) == 0 {
		return
	}
	if runs := spec.Driver(filepath.Base(words[0])); runs != a.Driver && slices.Contains(spec.Drivers(), runs) {
		at := d.main.node
		if i := slices.IndexFunc(at.Children, func(n kdl.Node) bool { return n.Name == "session-driver" }); i >= 0 {
			at = &at.Children[i]
		}
		d.report(Error, NativeDriverMismatch, at.Span.Start, "the agent runs %s, but its driver is %q: make them agree", runs, a.Driver)
	}
}

// place fills in the names that were not written, and compares those that
// were with the file's path.
func (d *agentDecoder) place(n *kdl.Node, selected spec.Host) {
	a, at := d.a, n.Span.Start
	if a.Source.IdentityFrom == "" || a.Source.HostFrom == "" {
		identity, host := pathDefaults(d.file.Rel)
		switch {
		case a.Source.IdentityFrom == "" && identity == "":
			d.report(Error, NoIdentity, at, "the agent has no identity, and its path gives none: declare one")
		case a.Source.IdentityFrom == "":
			a.Identity, a.Source.IdentityFrom = identity, spec.FromPath
			d.check(n, checkPlace("the identity in the path", string(identity)))
		case identity != "" && identity != a.Identity:
			d.report(Warning, IDPathMismatch, at, "identity mismatch: '%s' is declared and wins, but the path says '%s': declare the host too, or move the file",
				a.Identity, identity)
		}
		switch {
		case a.Source.HostFrom == "" && host == "":
			a.Host, a.Source.HostFrom = selected, spec.FromRuntime
		case a.Source.HostFrom == "":
			a.Host, a.Source.HostFrom = host, spec.FromPath
			d.check(n, checkPlace("the host in the path", string(host)))
		case host != "" && host != a.Host:
			d.report(Warning, HostPathMismatch, at, "host mismatch: '%s' is declared and wins, but the path says '%s': declare the identity too, or move the file",
				a.Host, host)
		}
	}
	if a.ID == "" {
		a.ID = spec.AgentID(a.BusIdentity())
	}
	a.Address = cmp.Or(a.Address, spec.Address(a.Identity))
}
