package catalog

import (
	"slices"
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

const maxModels = 32

func (d *agentDecoder) delivery(n *kdl.Node) bool {
	a := d.a
	switch n.Name {
	case "session-driver":
		d.once(&d.seen, n, ParseError)
		a.Driver = choice(d.decoder, n, spec.Drivers()...)
		a.Source.Written |= spec.SessionDriverField
	case "deliver":
		d.once(&d.seen, n, ParseError)
		a.Deliver, d.deliver = choice(d.decoder, n, spec.MCP, spec.AppServer, spec.PiChannel), n
	case "delivery-readiness":
		d.once(&d.seen, n, ParseError)
		a.Readiness, d.readiness = d.readinessOf(n), n
	case "allow-bus":
		d.once(&d.seen, n, ParseError)
		a.AllowBus, d.allowBus = d.allowanceOf(n), n
	default:
		if !spec.Driver(n.Name).Known() {
			return false
		}
		if d.harness != nil {
			d.fail(n, "the agent already has a %s block: keep one harness", d.harness.Name)
		}
		a.Harness, d.harness = d.harnessOf(n), n
	}
	return true
}

// allowanceOf reads a bare allow-bus, a boolean, or the names of further commands.
func (d *decoder) allowanceOf(n *kdl.Node) *spec.Allowance {
	if v, _ := sole(n); v.Kind == kdl.Bool {
		if !v.True() {
			return nil
		}
		return &spec.Allowance{}
	}
	extra := d.texts(n)
	// A harness would read any other character as part of a pattern.
	unfit := func(word string) bool {
		return word == "" || word[0] == '-' || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-") != ""
	}
	if len(n.Children) > 0 || slices.ContainsFunc(extra, unfit) || slices.Contains(extra, "true") || slices.Contains(extra, "false") {
		d.fail(n, `allow-bus takes nothing, #false, or the names of further st2 commands, as in allow-bus "faults" "why"`)
	}
	if slices.Contains(extra, "inbox") {
		d.fail(n, `allow-bus cannot cover "inbox": only a person answers a prompt, so remove that word`)
	}
	return &spec.Allowance{Extra: extra}
}

func (d *decoder) harnessOf(block *kdl.Node) *spec.Harness {
	h := &spec.Harness{Driver: spec.Driver(block.Name)}
	var names seen
	for i := range d.block(block) {
		n := &block.Children[i]
		switch {
		case n.Name == "prompt":
			h.Prompt, _ = d.text(n)
		case n.Name == "model":
			h.Model = d.nonEmpty(n)
		case n.Name == "args":
			h.Args = d.texts(n)
		case n.Name == "effort" && h.Driver.TakesEffort():
			h.Effort = d.nonEmpty(n)
		case n.Name == "dev-channels" && h.Driver == spec.Claude:
			h.DevChannels = d.flag(n)
		default:
			d.fail(n, "the %s block has no field %q: pass other options in args", block.Name, n.Name)
			continue
		}
		d.once(&names, n, ParseError)
	}
	if !slices.Contains(names, "prompt") {
		d.fail(block, "the %s block requires a prompt", block.Name)
	}
	return h
}

func (d *decoder) readinessOf(n *kdl.Node) *spec.Readiness {
	args := n.Args()
	if len(args) == 0 || len(n.Children) > 0 || slices.ContainsFunc(args, func(e kdl.Entry) bool { return !isText(e.Value) }) {
		args = []kdl.Entry{{}}
	}
	r := &spec.Readiness{Kind: spec.ReadinessKind(args[0].Text)}
	for _, model := range args[1:] {
		d.check(n, spec.CheckLabel("a model", model.Text))
		r.Models = append(r.Models, model.Text)
	}
	slices.Sort(r.Models)
	r.Models = slices.Compact(r.Models)
	switch r.Kind {
	case spec.Credential:
		if r.AccountID, _ = d.properties(n, "account-id").Get("account-id"); r.AccountID != "" {
			d.check(n, spec.CheckLabel("account-id", r.AccountID))
		}
		if len(r.Models) > 0 {
			d.fail(n, "credential readiness takes no models")
		}
	case spec.Anonymous:
		harness, _ := d.properties(n, "harness").Get("harness")
		if r.Harness = spec.Driver(harness); !slices.Contains(spec.Drivers(), r.Harness) {
			d.fail(n, "anonymous readiness requires a harness, one of %q", spec.Drivers())
		}
		if len(r.Models) == 0 || len(r.Models) > maxModels {
			d.fail(n, "anonymous readiness takes 1 to %d models", maxModels)
		}
	default:
		d.fail(n, `delivery-readiness must be "credential" or "anonymous"`)
	}
	return r
}

// checkDelivery refuses fields that contradict each other. One that is merely
// missing is left to validation, since the agent can still run.
func (d *agentDecoder) checkDelivery() {
	a := d.a
	labelled := a.Source.Written.Has(spec.SessionDriverField)
	if a.Harness != nil {
		if labelled {
			d.fail(d.harness, "the %s block implies its driver: remove session-driver", d.harness.Name)
		}
		a.Driver = a.Harness.Driver
	}
	if a.AllowBus != nil && a.Harness == nil && a.Deliver == "" {
		d.fail(d.allowBus, "allow-bus requires a harness block or deliver, since only a driver can pass it on: remove it")
	}
	if d.ding != nil && (labelled || d.harness != nil || d.deliver != nil || d.readiness != nil) {
		d.fail(d.ding, "ding cannot be combined with deliver, session-driver, delivery-readiness or a harness block: remove ding")
	}
	switch {
	case a.Deliver != "" && a.Harness != nil:
		d.report(Error, DriverDeliverConflict, d.deliver.Span.Start, "the %s block delivers mail itself: remove deliver", a.Driver)
	case a.Deliver != "" && a.Driver != "" && a.Deliver.Driver() != a.Driver:
		d.report(Error, NativeDriverMismatch, d.deliver.Span.Start, "deliver %q requires session-driver %q, not %q", a.Deliver, a.Deliver.Driver(), a.Driver)
	}
	if r := a.Readiness; r != nil && r.Harness != "" && a.Driver != "" && r.Harness != a.Driver {
		d.report(Error, NativeDriverMismatch, d.readiness.Span.Start, "delivery-readiness names harness %q, but the driver is %q: make them agree", r.Harness, a.Driver)
	}
}
