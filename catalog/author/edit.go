package author

import (
	"bytes"
	"context"
	"errors"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// Target says which agent an edit is for.
type Target struct {
	// ID selects the agent if it is set. Otherwise Ref does: any of its names.
	ID  spec.AgentID
	Ref string
}

// Edited is the outcome of a field edit.
type Edited struct {
	Status Status
	// Agent is the declaration as it now stands. After a refusal it is the
	// selected one, or nil.
	Agent *spec.Agent
}

// fieldEdit is one change to one declaration.
type fieldEdit struct {
	// denied is the code for an actor without authority.
	denied Code
	plan   func(current *spec.Agent) (childEdit, error)
	// assertion is the ownership marker that the caller claims, if any.
	assertion *string
	// claimsAddress makes an existing address conflict refuse too.
	claimsAddress bool
}

func always(e childEdit) func(*spec.Agent) (childEdit, error) {
	return func(*spec.Agent) (childEdit, error) { return e, nil }
}

func (c Catalog) edit(ctx context.Context, t Target, e fieldEdit) (Edited, error) {
	unlock, err := c.lock(ctx, "")
	if err != nil {
		return Edited{}, err
	}
	defer unlock()
	live, err := c.loadWhole()
	if err != nil {
		return Edited{}, classify(CatalogMalformed, err)
	}
	selected, err := c.selectAgent(live.Fleet, t)
	if err != nil {
		return Edited{}, err
	}
	if err := c.checkAuthority(e.denied, live.Fleet, selected); err != nil {
		return Edited{Agent: selected}, err
	}
	edited, err := c.rewrite(live, selected, e)
	if err != nil {
		return Edited{Agent: selected}, err
	}
	return edited, nil
}

func (c Catalog) selectAgent(fleet *spec.Fleet, t Target) (a *spec.Agent, err error) {
	if t.ID == "" {
		var ref spec.TaskRef
		if ref, err = fleet.Select(t.Ref, c.Host, spec.ToEdit); err == nil {
			t.ID = ref.Agent.ID
		}
	}
	if err == nil {
		a, err = fleet.ByID(t.ID)
	}
	if errors.Is(err, spec.ErrNotFound) {
		return nil, classify(TargetNotFound, spec.InCatalog(err, c.Root))
	}
	return a, classify(TargetAmbiguous, err)
}

func (c Catalog) rewrite(live *catalog.Snapshot, selected *spec.Agent, e fieldEdit) (Edited, error) {
	at := selected.Source.Path
	if err := editable(selected); err != nil {
		return Edited{}, err
	}
	held, err := c.hold(at)
	if err != nil {
		return Edited{}, err
	}
	before, err := c.reread(selected, held.data)
	if err != nil {
		return Edited{}, classify(flawOf(held.data, selected.Source.Index), err)
	}
	if err := checkOwner(at, before.ManagedBy, e.assertion); err != nil {
		return Edited{}, err
	}
	planned, err := e.plan(before)
	if err != nil {
		return Edited{}, err
	}
	data, err := planned.apply(at, held.data, before.Source.Index)
	if err != nil {
		return Edited{}, err
	}
	after, err := c.reread(before, data)
	if err != nil {
		return Edited{}, refuse(UnsafeSourceEdit, "cannot edit %s, since the result would not load: %v", at, err)
	}
	returning := before.Desired.State == spec.Retired && after.Desired.State != spec.Retired
	if e.claimsAddress || returning {
		if err := checkAddressFree(live.Fleet, after); err != nil {
			return Edited{}, err
		}
	}
	if e.assertion != nil {
		// Its one field has been held to the owner and the actor already, and is no ID.
		if err := c.admit(change{after: live.WithFile(at, data), view: c.FS, invalid: invalidCandidate}); err != nil {
			return Edited{}, classify(NotAdmissible, err)
		}
	}
	if bytes.Equal(data, held.data) {
		return Edited{Unchanged, after}, nil
	}
	err = c.commit(func(t *commit) error {
		if returning {
			if err := c.restartClocks(after); err != nil {
				return err
			}
		}
		return t.replace(held, data)
	})
	return Edited{Changed, after}, classify(WriteFailed, err)
}

func editable(a *spec.Agent) error {
	if a.Source.Format != spec.KDL {
		return refuse(UnsupportedFormat, "cannot edit %s: only KDL declarations can be edited; convert it or change it by hand", a.Source.Path)
	}
	return nil
}

// reread finds an agent again in new bytes of its file.
func (c Catalog) reread(a *spec.Agent, data []byte) (*spec.Agent, error) {
	agents, err := c.decode(a.Source.Path, data)
	if err != nil {
		return nil, err
	}
	for _, found := range agents {
		if found.Source.Index == a.Source.Index && found.ID == a.ID && found.BusIdentity() == a.BusIdentity() {
			return found, nil
		}
	}
	return nil, refuse(TargetChanged, "cannot find %s in %s any more: try again", a.BusIdentity(), a.Source.Path)
}

// flawOf says why the index-th agent of a file no longer loads.
func flawOf(data []byte, index int) Code {
	_, agent, err := parseAgent("", data, index)
	if err != nil {
		return MalformedDeclaration
	}
	seen, lifecycle := map[string]bool{}, false
	for i := range agent.Children {
		switch n := &agent.Children[i]; {
		case isLifecycle(n) && lifecycle:
			return DuplicateLifecycle
		case isLifecycle(n):
			lifecycle = true
		case n.Name != string(Name) && n.Name != string(Description):
		case seen[n.Name]:
			return DuplicatePresentation
		case len(n.Entries) != 1 || n.Entries[0].Prop || n.Entries[0].Kind != kdl.String || len(n.Children) > 0:
			return MalformedPresentation
		default:
			seen[n.Name] = true
		}
	}
	return MalformedDeclaration
}

func checkAddressFree(fleet *spec.Fleet, a *spec.Agent) error {
	for _, other := range fleet.WithAddress(a.Address) {
		if other.ID != a.ID && a.BusAddress() != "" && other.Host == a.Host && other.BusAddress() != "" {
			return refuse(AddressConflict, "cannot give %s the address %s: %s has it; change one of them first",
				a.BusIdentity(), a.BusAddress(), other.BusIdentity())
		}
	}
	return nil
}
