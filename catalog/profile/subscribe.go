package profile

import (
	"context"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
)

// Subscription says that an agent is told when a file changes.
type Subscription struct {
	Agent *spec.Agent
	// Owner declares the binding: Agent itself or, by notify-chain, an ancestor.
	Owner   *spec.Agent
	Binding spec.Resource
	Path    string
	Class   spec.ProfileClass // Never Silent.
}

// Warning is a binding that could not be resolved. It affects no other.
type Warning struct {
	Owner   *spec.Agent
	Binding spec.Resource
	Err     error
}

func (w Warning) String() string {
	return fmt.Sprintf("cannot resolve resource %q of %s: %v", w.Binding.Name, w.Owner.BusIdentity(), w.Err)
}

// Subscriptions lists what the given agents of a fleet follow, in their order
// and then nearest owner first. An agent that is not meant to run follows
// nothing; nor are inactive bindings, or those of a retired owner, followed.
func (r *Resolver) Subscriptions(ctx context.Context, settings spec.Settings, fleet *spec.Fleet, agents []*spec.Agent) ([]Subscription, []Warning) {
	if len(settings.Profiles) == 0 {
		return nil, nil
	}
	chained := slices.ContainsFunc(settings.Profiles, func(p spec.Profile) bool { return p.NotifyChain })
	var subscriptions []Subscription
	var warnings []Warning
	offers := map[*spec.Agent][]Subscription{}
	for _, agent := range agents {
		if agent.Desired.State != spec.Running {
			continue
		}
		owners := []*spec.Agent{agent}
		if chained {
			owners = append(owners, fleet.Chain(agent).Ancestors...)
		}
		for _, owner := range owners {
			if _, known := offers[owner]; !known {
				offered, failed := r.offer(ctx, settings, owner)
				offers[owner], warnings = offered, append(warnings, failed...)
			}
			for _, s := range offers[owner] {
				if s.Agent = agent; owner == agent || settings.Profile(s.Binding.Scheme()).NotifyChain {
					subscriptions = append(subscriptions, s)
				}
			}
		}
	}
	return subscriptions, warnings
}

// offer resolves an owner's bindings into subscriptions that have no Agent yet.
func (r *Resolver) offer(ctx context.Context, settings spec.Settings, owner *spec.Agent) (offered []Subscription, failed []Warning) {
	for _, binding := range owner.Resources {
		profile := settings.Profile(binding.Scheme())
		if profile == nil || binding.InactiveReason != "" || owner.Desired.State == spec.Retired {
			continue
		}
		if path, err := r.Resolve(ctx, settings, owner, binding); err != nil {
			failed = append(failed, Warning{owner, binding, err})
		} else if profile.Class != spec.Silent {
			offered = append(offered, Subscription{Owner: owner, Binding: binding, Path: path, Class: profile.Class})
		}
	}
	return offered, failed
}
