package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

var (
	agentFields = append([]string{
		"id", "address", "name", "description", "identity", "host", "role", "type", "workspace", "supervisor",
		"desired-state", "retired", "keep", "lifecycle", "meta", "restart", "env", "env-file", "command", "argv", "ding",
		"pty", "exec", "resource", "render", "session-driver", "delivery-readiness", "deliver", "stream", "schedule",
		"allow-bus",
	}, harnessBlocks()...)
	restartFields = []string{"attempts", "interval", "delay", "mode"}
)

// agentDecoder reads one agent node. It keeps the nodes that later rules
// must point at.
type agentDecoder struct {
	*decoder
	a    *spec.Agent
	seen seen
	// main gathers the compact task, whose env every other task inherits.
	main taskDraft
	// tasks holds the named tasks as written.
	tasks                                       []taskDraft
	ding, harness, deliver, readiness, allowBus *kdl.Node
	resourceNames                               map[string]bool
}

func (d *decoder) agent(n *kdl.Node, source spec.Source, host spec.Host) *spec.Agent {
	firstIssue := len(d.file.Issues)
	a := &spec.Agent{Source: source, Desired: spec.Desired{State: spec.Running}, Restart: spec.DefaultRestart()}
	ad := agentDecoder{decoder: d, a: a, seen: d.scratch.seen[:0], tasks: d.scratch.tasks[:0]}
	ad.main = taskDraft{node: n, Task: spec.Task{Name: spec.MainTask, Kind: spec.PTY}}
	if name, ok := d.label(n); ok {
		d.check(n, checkPlace("identity", name))
		a.Identity, a.Source.IdentityFrom = spec.Identity(name), spec.FromDeclaration
	}
	if resources := countNamed(n.Children, "resource"); resources > 0 {
		a.Resources = make([]spec.Resource, 0, resources)
		ad.resourceNames = make(map[string]bool, resources)
	}
	for i := range n.Children {
		if child := &n.Children[i]; !ad.naming(child) && !ad.policy(child) && !ad.work(child) && !ad.delivery(child) {
			d.ignore(child, agentFields)
		}
	}
	ad.place(n, host)
	ad.checkDelivery()
	ad.lowerTasks()
	d.scratch.seen, d.scratch.tasks = ad.seen, ad.tasks
	slices.SortFunc(a.Resources, func(x, y spec.Resource) int { return strings.Compare(x.Name, y.Name) })
	for i := firstIssue; i < len(d.file.Issues); i++ {
		d.file.Issues[i].Agent = a.Identity
	}
	return a
}

func countNamed(nodes []kdl.Node, name string) (count int) {
	for i := range nodes {
		if nodes[i].Name == name {
			count++
		}
	}
	return count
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

// naming, policy, work and delivery each report whether the node is theirs.
func (d *agentDecoder) naming(n *kdl.Node) bool {
	a := d.a
	onlyOne := func(code Code, rule func(string) error) string {
		d.once(&d.seen, n, code)
		return d.checked(n, rule)
	}
	place := func(text string) error { return checkPlace(n.Name, text) }
	switch n.Name {
	case "id":
		a.ID = spec.AgentID(onlyOne(DeclarationShape, func(s string) error { return spec.AgentID(s).Check() }))
		a.ExplicitID = true
	case "address":
		a.Address = spec.Address(onlyOne(DeclarationShape, func(s string) error { return spec.Address(s).Check() }))
		a.ExplicitAddress = true
	case "identity":
		a.Identity, a.Source.IdentityFrom = spec.Identity(onlyOne(DeclarationShape, place)), spec.FromDeclaration
	case "host":
		a.Host, a.Source.HostFrom = spec.Host(onlyOne(DeclarationShape, place)), spec.FromDeclaration
	case "name":
		a.Name = onlyOne(ParseError, spec.CheckName)
	case "description":
		a.Description = onlyOne(ParseError, spec.CheckDescription)
	case "role":
		a.Role, _ = d.text(n)
	case "supervisor":
		a.Supervisor = d.nonEmpty(n)
	case "meta":
		for i := range n.Children {
			if marker := &n.Children[i]; marker.Name == "managed-by" {
				text, _ := d.text(marker)
				a.ManagedBy = append(a.ManagedBy, text)
			}
		}
	default:
		return false
	}
	return true
}

func (d *agentDecoder) policy(n *kdl.Node) bool {
	a := d.a
	switch n.Name {
	case "type":
		a.Source.Written |= spec.TypeField
		if text, ok := d.text(n); ok && text != "service" {
			d.report(Error, UnknownType, n.Span.Start, `unknown type %q: the only type is "service"`, text)
		}
	case "desired-state", "retired":
		if d.once(&d.seen, n, ParseError) {
			d.desired(n)
		}
	case "keep":
		a.Keep = d.flag(n)
		a.Source.Written |= spec.KeepField
	case "restart":
		d.restart(n)
	case "schedule":
		d.report(Error, UnsupportedSchedule, n.Span.Start, "schedule is reserved and unsupported: remove it")
	case "stream":
		d.report(Error, UnsupportedStream, n.Span.Start, "stream is unsupported: use an exec task that sends messages")
	default:
		return false
	}
	return true
}

func (d *agentDecoder) desired(n *kdl.Node) {
	a := d.a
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
// once and is not empty. They last until the next call.
func (d *decoder) properties(n *kdl.Node, allowed ...string) spec.Pairs {
	props := d.scratch.properties[:0]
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
	d.scratch.properties = props
	return props
}

func (d *agentDecoder) restart(block *kdl.Node) {
	r, written := &d.a.Restart, &d.a.Source.Written
	for i := range d.block(block) {
		switch n := &block.Children[i]; n.Name {
		case "attempts":
			r.Attempts, *written = d.count(n, 0), *written|spec.AttemptsField
		case "interval":
			r.Interval, *written = d.duration(n), *written|spec.IntervalField
		case "delay":
			r.Delay, *written = d.duration(n), *written|spec.DelayField
		case "mode":
			r.Mode, *written = choice(d.decoder, n, spec.Delay, spec.Fail), *written|spec.ModeField
		default:
			d.ignore(n, restartFields)
		}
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
	if !a.ExplicitID {
		a.ID = spec.AgentID(a.BusIdentity())
	}
	a.Address = cmp.Or(a.Address, spec.Address(a.Identity))
}
