package effects

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/profile"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// bindings follows the files behind local agents' resource bindings.
type bindings struct {
	// classes says what a change means for each file, and each folder on the way to one.
	classes atomic.Pointer[map[string]messages.PathClass]

	mu       sync.Mutex
	resolver *profile.Resolver
	followed []profile.Subscription
	// told holds the version of which each subscriber knows.
	told map[subscriber]profile.Version
}

type subscriber struct {
	agent, owner  spec.AgentID
	binding, path string
}

func subscriberOf(s profile.Subscription) subscriber {
	return subscriber{agent: s.Agent.ID, owner: s.Owner.ID, binding: s.Binding.Name, path: s.Path}
}

// FollowBindings resolves the bindings of the latest snapshot, calls watch with
// each folder that leads to one of their files, and announces any change that
// no event did. A resolver may be slow, so it is no part of a pass.
func (p *Performer) FollowBindings(ctx context.Context, watch func(dir string)) messages.Diagnostics {
	b, v := &p.bindings, p.current()
	b.mu.Lock()
	defer b.mu.Unlock()
	var d messages.Diagnostics
	if len(v.settings.Profiles) == 0 && len(b.followed) == 0 {
		return d
	}
	if b.resolver == nil {
		b.resolver = profile.NewResolver(p.fs, p.Scope.Catalog, p.Context.Ambient)
	}
	followed, warnings := b.resolver.Subscriptions(ctx, v.settings, v.fleet, v.fleet.OnHost(p.Scope.Host))
	for _, w := range warnings {
		d.Warnings = append(d.Warnings, w.String())
	}
	classes, told := map[string]messages.PathClass{}, map[subscriber]profile.Version{}
	for _, s := range followed {
		class := messages.ResourcePath
		if s.Class == spec.Immediate {
			class = messages.PromptResourcePath
		}
		for path := s.Path; catalog.Inside(s.Owner.Source.Dir, path); path = filepath.Dir(path) {
			classes[path] = max(classes[path], class)
		}
		if version, known := b.told[subscriberOf(s)]; known {
			told[subscriberOf(s)] = version
		}
	}
	b.followed, b.told = followed, told
	b.classes.Store(&classes)
	for path := range classes {
		watch(filepath.Dir(path))
	}
	d.Add(p.announce(func(profile.Subscription) bool { return true }))
	return d
}

// ClassifyBinding says whether a change at path can affect a followed file.
func (p *Performer) ClassifyBinding(path string, _ messages.Change) messages.PathClass {
	if classes := p.bindings.classes.Load(); classes != nil {
		return (*classes)[path]
	}
	return messages.Irrelevant
}

// NoticeBindings announces the changes at or under some paths, having called
// watch for the folders that may be new there.
func (p *Performer) NoticeBindings(paths []string, watch func(dir string)) messages.Diagnostics {
	p.bindings.mu.Lock()
	defer p.bindings.mu.Unlock()
	return p.announce(func(s profile.Subscription) bool {
		touched := slices.ContainsFunc(paths, func(path string) bool { return path == s.Path || catalog.Inside(path, s.Path) })
		for dir := filepath.Dir(s.Path); touched && catalog.Inside(s.Owner.Source.Dir, dir); dir = filepath.Dir(dir) {
			watch(dir)
		}
		return touched
	})
}

// announce files a notice for each chosen file that has changed. The first
// look at a file only sets its version.
func (p *Performer) announce(chosen func(profile.Subscription) bool) messages.Diagnostics {
	var d messages.Diagnostics
	for _, s := range p.bindings.followed {
		if !chosen(s) {
			continue
		}
		before, known := p.bindings.told[subscriberOf(s)]
		after, err := s.Look(p.fs)
		if notice, changed := s.Notice(before, after); err == nil && known && changed {
			err = p.Bus.Agent(s.Agent.Source.Dir).Deliver(bus.Message{
				Name: p.Bus.NewName(), From: bus.FromHost(p.Scope.Host),
				Subject: bus.OneLine(notice.Subject), Tags: []string{"resource"}, Body: notice.Body,
			})
			p.Poke(s.Agent.ID)
		}
		if err != nil {
			d.Warnings = append(d.Warnings, fmt.Sprintf("resource '%s' of %s: %v", s.Binding.Name, s.Owner.BusIdentity(), err))
			continue
		}
		p.bindings.told[subscriberOf(s)] = after
	}
	return d
}
