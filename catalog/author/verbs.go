package author

import (
	"context"
	"slices"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// Field is a text that can be set and cleared.
type Field string

// The fields, named as in a declaration.
const (
	Name        Field = "name"
	Description Field = "description"
	Address     Field = "address"
)

// Set gives a field a value, or clears it if value is nil.
func (c Catalog) Set(ctx context.Context, t Target, field Field, value *string) (Edited, error) {
	check, invalid, denied := spec.CheckName, InvalidPresentation, PresentationNotAuthorized
	switch field {
	case Description:
		check = spec.CheckDescription
	case Address:
		check = func(text string) error { return spec.Address(text).Check() }
		invalid, denied = InvalidAddress, AddressNotAuthorized
	case Name:
	}
	text := ""
	if value != nil {
		if text = *value; check(text) != nil {
			return Edited{}, classify(invalid, check(text))
		}
	}
	return c.edit(ctx, t, fieldEdit{denied: denied, plan: always(setText(string(field), text)), claimsAddress: field == Address})
}

var isLifecycle = named("desired-state", "retired")

// SetDesiredState changes what is wanted of an agent. Asserting its ownership
// marker is the one way to edit a generated declaration.
func (c Catalog) SetDesiredState(ctx context.Context, t Target, want spec.Desired, assertion *string) (Edited, error) {
	if err := want.Check(); err != nil {
		return Edited{}, classify(InvalidDesiredState, err)
	}
	if err := checkAssertion(assertion); err != nil {
		return Edited{}, err
	}
	change := childEdit{matches: isLifecycle}
	if want.State != spec.Running {
		change.want = &element{"desired-state", string(want.State), []spec.Pair{{Key: "reason", Value: want.Reason}}}
	}
	return c.edit(ctx, t, fieldEdit{denied: DesiredStateNotAuthorized, plan: always(change), assertion: assertion})
}

const resourceNode = "resource"

func binding(name string) func(*kdl.Node) bool {
	return func(n *kdl.Node) bool {
		return n.Name == resourceNode && len(n.Args()) > 0 && n.Args()[0].Text == name
	}
}

func findBinding(a *spec.Agent, name string) int {
	return slices.IndexFunc(a.Resources, func(r spec.Resource) bool { return r.Name == name })
}

// Bind adds a resource binding, or updates its URI and reasons. A tag or a
// selector that it already has stays.
func (c Catalog) Bind(ctx context.Context, t Target, r spec.Resource) (Edited, error) {
	if err := r.Check(); err != nil {
		return Edited{}, classify(InvalidResource, err)
	}
	want := &element{resourceNode, r.Name, []spec.Pair{
		{Key: "uri", Value: r.URI}, {Key: "reason", Value: r.Reason}, {Key: "inactive-reason", Value: r.InactiveReason},
	}}
	return c.edit(ctx, t, fieldEdit{denied: ResourceNotAuthorized, plan: always(childEdit{binding(r.Name), want})})
}

// Unbind removes a resource binding, if there is one.
func (c Catalog) Unbind(ctx context.Context, t Target, name string) (Edited, error) {
	return c.edit(ctx, t, fieldEdit{denied: ResourceNotAuthorized, plan: always(childEdit{matches: binding(name)})})
}

// RenameBinding gives a resource binding a name that is free.
func (c Catalog) RenameBinding(ctx context.Context, t Target, from, to string) (Edited, error) {
	return c.edit(ctx, t, fieldEdit{denied: ResourceNotAuthorized, plan: func(a *spec.Agent) (childEdit, error) {
		i := findBinding(a, from)
		if i < 0 {
			return childEdit{}, refuse(ResourceNotFound, "cannot rename resource '%s': %s has none of that name", from, a.BusIdentity())
		}
		if from != to && findBinding(a, to) >= 0 {
			return childEdit{}, refuse(ResourceExists, "cannot rename resource '%s': %s already has '%s'", from, a.BusIdentity(), to)
		}
		renamed := a.Resources[i]
		renamed.Name = to
		return childEdit{binding(from), &element{name: resourceNode, arg: to}}, classify(InvalidResource, renamed.Check())
	}})
}
