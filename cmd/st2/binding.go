package main

import (
	"cmp"
	"context"
	"io"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

// bindingOwner selects the declaration whose bindings are edited.
type bindingOwner struct {
	Agent   string       `xor:"owner" help:"The agent whose binding this is. Default: the acting agent." placeholder:"ADDRESS"`
	AgentID spec.AgentID `xor:"owner" name:"agent-id" help:"Select that agent by its ID." placeholder:"ID"`
}

func (o bindingOwner) open(g *globals, f *busFlags) (ops.Catalog, ops.Ref, error) {
	cat, err := g.author(f.Root, f.hostFlag)
	return cat, ops.Ref{Name: cmp.Or(o.Agent, f.As), ID: o.AgentID}, err
}

// bindFlags turn resource add from keeping a link into declaring a binding.
type bindFlags struct {
	URI            string `name:"uri" help:"Declare a binding to this URI." placeholder:"URI"`
	Reason         prose  `help:"Why the agent has the binding." placeholder:"TEXT"`
	InactiveReason prose  `help:"Why the binding is not in use." placeholder:"TEXT"`
	bindingOwner
}

func (b bindFlags) bind(g *globals, parent *resourceCmd, name string) error {
	cat, agent, err := b.open(g, &parent.busFlags)
	if err != nil {
		return err
	}
	binding := spec.Resource{Name: name, URI: b.URI, Reason: b.Reason.line(), InactiveReason: b.InactiveReason.line()}
	r, err := cat.Bind(context.Background(), agent, binding)
	return show(parent.jsonFlag, r, err, func(out io.Writer, r ops.Bound) { view.BindingEdit(out, r.BindingEdit, r.Name) })
}

func (o bindingOwner) unbind(g *globals, parent *resourceCmd, name string) error {
	cat, agent, err := o.open(g, &parent.busFlags)
	if err != nil {
		return err
	}
	r, err := cat.Unbind(context.Background(), agent, name)
	return show(parent.jsonFlag, r, err, func(out io.Writer, r ops.Unbound) { view.BindingEdit(out, r.BindingEdit, r.Name) })
}

type resourceRenameCmd struct {
	Old string `arg:"" help:"The binding's name."`
	New string `arg:"" help:"Its new name."`
	bindingOwner
}

func (resourceRenameCmd) Help() string {
	return "Example: st2 resource rename work goal --agent reviewer"
}

func (c *resourceRenameCmd) Run(g *globals, parent *resourceCmd) error {
	cat, agent, err := c.open(g, &parent.busFlags)
	if err != nil {
		return err
	}
	r, err := cat.RenameBinding(context.Background(), agent, c.Old, c.New)
	return show(parent.jsonFlag, r, err, func(out io.Writer, r ops.Rebound) { view.BindingEdit(out, r.BindingEdit, r.New) })
}
