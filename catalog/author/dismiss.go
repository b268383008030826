package author

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
)

// Dismissal is an agent that only has to be retired and stopped to be archived.
type Dismissal struct {
	// Agent is nil if it has been archived, and Gone then says where.
	Agent *spec.Agent
	Gone  archive.Tombstone
	// Workspace is absolute, or empty if the agent has none.
	Workspace string
	// Sharing lists the other agents that work in that folder, or below it.
	Sharing []*spec.Agent
}

// PlanDismissal refuses, before anything is stopped, an agent that could not be archived. It changes nothing.
func (c Catalog) PlanDismissal(ctx context.Context, t Target) (d Dismissal, err error) {
	unlock, err := c.lock(ctx, "")
	if err != nil {
		return d, err
	}
	defer unlock()
	live, err := c.loadWhole()
	if err != nil {
		return d, err
	}
	a, err := c.selectAgent(live.Fleet, t)
	if errors.Is(err, spec.ErrNotFound) {
		slot, _ := c.archived(t.Ref + string(t.ID))
		if stone, unread := archive.ReadTombstone(c.FS, c.Root, c.Host, slot); unread == nil {
			return Dismissal{Gone: stone}, nil
		}
	}
	if err != nil {
		return d, err
	}
	if err := c.checkDismissal(live.Fleet, a); err != nil {
		return d, fmt.Errorf("cannot remove %s: %w", a.BusIdentity(), err)
	}
	paths := c.context(live)
	d = Dismissal{Agent: a, Workspace: paths.Workspace(a)}
	for _, other := range live.Fleet.OnHost(c.Host) {
		theirs := paths.Workspace(other)
		if _, inside := below(d.Workspace, theirs); other != a && d.Workspace != "" && theirs != "" && (inside || c.sameFolder(theirs, d.Workspace)) {
			d.Sharing = append(d.Sharing, other)
		}
	}
	return d, nil
}

func (c Catalog) checkDismissal(fleet *spec.Fleet, a *spec.Agent) error {
	if a.Host != c.Host {
		return fmt.Errorf("it runs on host '%s', and this is '%s': remove it there", a.Host, c.Host)
	}
	for _, other := range fleet.Agents() {
		if other != a && slices.Contains(fleet.Supervisors(other), a) {
			return fmt.Errorf("%s names it as supervisor: remove or reassign that agent first", other.BusIdentity())
		}
	}
	if _, err := c.movable(fleet, a.Identity); err != nil {
		return err
	}
	return c.checkAuthority(NotAuthorized, fleet, a)
}
