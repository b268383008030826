package ops

import (
	"cmp"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages/bus"
)

// Presence is what an agent says of its availability.
type Presence struct {
	Address string       `json:"address"`
	Status  bus.Presence `json:"status"`
}

// Presence reads an agent's presence, or with set declares it.
func (m Mail) Presence(agent Ref, set *bus.Presence) (Presence, error) {
	owner, err := m.Declared(agent)
	if err != nil {
		return Presence{}, err
	}
	if set == nil {
		return Presence{owner.Address, fleet.Of(m.room.Directory, owner.Agent).Status}, nil
	}
	if err := owner.Box.SetPresence(*set); err != nil {
		return Presence{}, err
	}
	delivery.Poke(m.room.Scope, owner.ID) // Mail may have been waiting for dnd to end.
	return Presence{owner.Address, *set}, nil
}

// ActivityRequest changes the fields that are not nil, or clears all three.
type ActivityRequest struct {
	Agent              Ref
	Status, Plan, Step *string
	Clear              bool
}

// Activity returns what an agent is doing after the change, if there is one. It is nil if the agent has not said.
func (m Mail) Activity(r ActivityRequest) (*fleet.Activity, error) {
	owner, err := m.Declared(r.Agent)
	switch {
	case err != nil:
	case r.Clear:
		err = owner.Box.ClearActivity()
	case r.Status != nil || r.Plan != nil || r.Step != nil:
		err = owner.Box.UpdateActivity(func(a *bus.Activity) {
			a.Status, a.Plan, a.Step = *cmp.Or(r.Status, &a.Status), *cmp.Or(r.Plan, &a.Plan), *cmp.Or(r.Step, &a.Step)
		})
	}
	if err != nil {
		return nil, err
	}
	return fleet.Of(m.room.Directory, owner.Agent).Activity, nil
}
