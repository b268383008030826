package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages/bus"
)

// Link is a note that an agent keeps beside its mail.
type Link struct {
	Filename bus.Name `json:"filename"`
	URL      string   `json:"url"`
	Title    *string  `json:"title"`
	Tags     []string `json:"tags"`
	Relation *string  `json:"relation"`
	Body     string   `json:"body,omitempty"`
}

func newLink(l bus.Link) *Link {
	return &Link{l.Name, l.URL, orNull(l.Title), append([]string{}, l.Tags...), orNull(l.Relation), l.Body}
}

// Resource is either a binding or a link.
type Resource struct {
	*spec.Resource
	*Link
}

// Resources are an agent's bindings, then its links. Their JSON is that of List.
type Resources struct {
	Owner string
	List  []Resource
}

// Resources lists an agent's bindings and links.
func (m Mail) Resources(agent Ref) (Resources, error) {
	owner, err := m.Declared(agent)
	if err != nil {
		return Resources{}, err
	}
	list := []Resource{}
	for i := range owner.Agent.Resources {
		list = append(list, Resource{Resource: &owner.Agent.Resources[i]})
	}
	links, err := owner.Box.Links()
	for _, l := range links {
		list = append(list, Resource{Link: newLink(l)})
	}
	return Resources{owner.Address, list}, err
}

// Resource reads a binding by its name, or a link by its file's.
func (m Mail) Resource(agent Ref, name string) (Resource, error) {
	owner, err := m.Declared(agent)
	if err != nil {
		return Resource{}, err
	}
	if i := slices.IndexFunc(owner.Agent.Resources, func(r spec.Resource) bool { return r.Name == name }); i >= 0 {
		return Resource{Resource: &owner.Agent.Resources[i]}, nil
	}
	if !bus.IsName(name) {
		return Resource{}, fmt.Errorf("no resource '%s' on %s", name, owner.Address)
	}
	l, err := owner.Box.Link(bus.Name(name), bus.WithBody)
	return Resource{Link: newLink(l)}, err
}

// AddLink keeps a link for the actor.
func (m Mail) AddLink(l bus.Link) (*Link, error) {
	owner, err := m.Declared(Ref{})
	if err == nil {
		l.Name, err = owner.Box.AddLink(l)
	}
	return newLink(l), err
}

// RemoveLink deletes one of an agent's links.
func (m Mail) RemoveLink(agent Ref, name bus.Name) error {
	owner, err := m.Declared(agent)
	if err != nil {
		return err
	}
	return owner.Box.RemoveLink(name)
}

// BindingEdit starts the receipt of every edit of a binding.
type BindingEdit struct {
	Result   author.Status `json:"result"`
	Identity string        `json:"identity"`
}

func (c Catalog) editBinding(agent Ref, change func(author.Target) (author.Edited, error)) (BindingEdit, error) {
	if agent = cmp.Or(agent, Ref{ID: c.Actor}); agent == (Ref{}) {
		return BindingEdit{}, errors.New("no acting identity: pass --agent or set $ST_AGENT")
	}
	e, err := change(c.target(agent))
	if err != nil {
		return BindingEdit{}, err
	}
	c.recordEdit(e, "its resources were changed")
	return BindingEdit{e.Status, e.Agent.BusIdentity()}, nil
}

// Bound is the receipt of Bind.
type Bound struct {
	BindingEdit
	Name           string  `json:"name"`
	URI            string  `json:"uri"`
	Reason         string  `json:"reason"`
	InactiveReason *string `json:"inactive_reason"`
}

// Bind declares a binding of an agent, by default the actor.
func (c Catalog) Bind(ctx context.Context, agent Ref, r spec.Resource) (Bound, error) {
	if r.URI == "" || r.Reason == "" {
		return Bound{}, Invalid("a binding needs --uri and --reason")
	}
	edit, err := c.editBinding(agent, func(t author.Target) (author.Edited, error) { return c.Catalog.Bind(ctx, t, r) })
	return Bound{edit, r.Name, r.URI, r.Reason, orNull(r.InactiveReason)}, err
}

// Unbound is the receipt of Unbind.
type Unbound struct {
	BindingEdit
	Name string `json:"name"`
}

// Unbind deletes a binding.
func (c Catalog) Unbind(ctx context.Context, agent Ref, name string) (Unbound, error) {
	edit, err := c.editBinding(agent, func(t author.Target) (author.Edited, error) { return c.Catalog.Unbind(ctx, t, name) })
	return Unbound{edit, name}, err
}

// Rebound is the receipt of RenameBinding.
type Rebound struct {
	BindingEdit
	Old string `json:"old"`
	New string `json:"new"`
}

// RenameBinding gives a binding another name.
func (c Catalog) RenameBinding(ctx context.Context, agent Ref, from, to string) (Rebound, error) {
	edit, err := c.editBinding(agent, func(t author.Target) (author.Edited, error) { return c.Catalog.RenameBinding(ctx, t, from, to) })
	return Rebound{edit, from, to}, err
}
