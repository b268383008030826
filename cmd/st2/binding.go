package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
)

// bindingOwner selects the declaration whose bindings are edited.
type bindingOwner struct {
	Agent   string       `xor:"owner" help:"The agent whose binding this is. Default: the acting agent." placeholder:"ADDRESS"`
	AgentID spec.AgentID `xor:"owner" name:"agent-id" help:"Select that agent by its ID." placeholder:"ID"`
}

// bindingReceipt starts the receipt of every binding edit.
type bindingReceipt struct {
	Result   author.Status `json:"result"`
	Identity string        `json:"identity"`
}

func (o bindingOwner) edit(g *globals, f *busFlags, change func(author.Catalog, author.Target) (author.Edited, error)) (bindingReceipt, error) {
	root, err := g.catalog(f.Root)
	if err != nil {
		return bindingReceipt{}, err
	}
	t := author.Target{ID: o.AgentID, Ref: cmp.Or(o.Agent, f.As), Actor: spec.AgentID(os.Getenv(spec.EnvAgent))}
	if t.Ref == "" || o.AgentID != "" {
		if t.ID = cmp.Or(t.ID, t.Actor); t.ID == "" {
			return bindingReceipt{}, errors.New("no acting identity: pass --agent or set $ST_AGENT")
		}
	}
	e, err := change(authorAt(root, f.host()), t)
	if err != nil {
		return bindingReceipt{}, err
	}
	return bindingReceipt{e.Status, e.Agent.BusIdentity()}, nil
}

func printBindingEdit[T any](asJSON bool, r bindingReceipt, name string, receipt T) error {
	if asJSON {
		return printJSON(receipt)
	}
	verb := "Changed"
	if r.Result == author.Unchanged {
		verb = "Unchanged"
	}
	_, err := fmt.Printf("%s resource %s on %s\n", verb, name, r.Identity)
	return err
}

// bindFlags turn resource add from keeping a link into declaring a binding.
type bindFlags struct {
	URI            string `name:"uri" help:"Declare a binding to this URI." placeholder:"URI"`
	Reason         string `help:"Why the agent has the binding." placeholder:"TEXT"`
	InactiveReason string `help:"Why the binding is not in use." placeholder:"TEXT"`
	bindingOwner
}

func (b bindFlags) bind(g *globals, parent *resourceCmd, name string) error {
	if b.URI == "" || b.Reason == "" {
		return usageError("a binding needs --uri and --reason")
	}
	r, err := b.edit(g, &parent.busFlags, func(cat author.Catalog, t author.Target) (author.Edited, error) {
		return cat.Bind(context.Background(), t, spec.Resource{Name: name, URI: b.URI, Reason: b.Reason, InactiveReason: b.InactiveReason})
	})
	if err != nil {
		return err
	}
	return printBindingEdit(parent.JSON, r, name, struct {
		bindingReceipt
		Name           string  `json:"name"`
		URI            string  `json:"uri"`
		Reason         string  `json:"reason"`
		InactiveReason *string `json:"inactive_reason"`
	}{r, name, b.URI, b.Reason, fleet.OrNull(b.InactiveReason)})
}

func (o bindingOwner) unbind(g *globals, parent *resourceCmd, name string) error {
	r, err := o.edit(g, &parent.busFlags, func(cat author.Catalog, t author.Target) (author.Edited, error) {
		return cat.Unbind(context.Background(), t, name)
	})
	if err != nil {
		return err
	}
	return printBindingEdit(parent.JSON, r, name, struct {
		bindingReceipt
		Name string `json:"name"`
	}{r, name})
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
	r, err := c.edit(g, &parent.busFlags, func(cat author.Catalog, t author.Target) (author.Edited, error) {
		return cat.RenameBinding(context.Background(), t, c.Old, c.New)
	})
	if err != nil {
		return err
	}
	return printBindingEdit(parent.JSON, r, c.New, struct {
		bindingReceipt
		Old string `json:"old"`
		New string `json:"new"`
	}{r, c.Old, c.New})
}
