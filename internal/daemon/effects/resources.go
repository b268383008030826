package effects

import (
	"context"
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

// Resolver works out which files agents follow.
type Resolver interface {
	Subscriptions(context.Context, spec.Settings, *spec.Fleet, []*spec.Agent) ([]profile.Subscription, []profile.Warning)
}

// bindings follows the files behind local agents' resource bindings.
type bindings struct {
	// classes says what a change means for each file, and each folder on the way to one.
	classes atomic.Pointer[map[string]messages.PathClass]

	mu       sync.Mutex
	followed []profile.Subscription
}

// lookAtBindings watches the folders that lead to each file before it reads that, so that no change is missed.
func (p *Performer) lookAtBindings(ctx context.Context, e messages.LookAtBindings) messages.BindingsSeen {
	p.bindings.mu.Lock()
	defer p.bindings.mu.Unlock()
	seen := messages.BindingsSeen{All: e.Resolve}
	if e.Resolve {
		seen.Warnings = p.resolveBindings(ctx)
	}
	for _, s := range p.bindings.followed {
		if !e.Resolve && !slices.ContainsFunc(e.Paths, func(path string) bool { return path == s.Path || catalog.Inside(path, s.Path) }) {
			continue
		}
		for path := s.Path; p.Watches != nil && catalog.Inside(s.Owner.Source.Dir, path); path = filepath.Dir(path) {
			p.Watches.Binding(filepath.Dir(path))
		}
		version, err := s.Look(p.fs)
		seen.Files = append(seen.Files, messages.BoundFile{Binding: messages.Binding(s), Version: messages.FileVersion(version), Err: text(err)})
	}
	return seen
}

func (p *Performer) resolveBindings(ctx context.Context) (lines []string) {
	v := p.current()
	followed, warnings := p.Resolver.Subscriptions(ctx, v.settings, v.fleet, v.fleet.OnHost(p.Scope.Host))
	for _, w := range warnings {
		lines = append(lines, w.String())
	}
	classes := map[string]messages.PathClass{}
	for _, s := range followed {
		class := messages.ResourcePath
		if s.Class == spec.Immediate {
			class = messages.PromptResourcePath
		}
		for path := s.Path; catalog.Inside(s.Owner.Source.Dir, path); path = filepath.Dir(path) {
			classes[path] = max(classes[path], class)
		}
	}
	p.bindings.followed = followed
	p.bindings.classes.Store(&classes)
	return lines
}

// ClassifyBinding says whether a change at path can affect a followed file.
func (p *Performer) ClassifyBinding(path string, _ messages.Change) messages.PathClass {
	if classes := p.bindings.classes.Load(); classes != nil {
		return (*classes)[path]
	}
	return messages.Irrelevant
}

func (p *Performer) noticeResource(e messages.NoticeResource) error {
	s := profile.Subscription(e.File.Binding)
	notice, _ := s.Notice(profile.Version(e.Before), profile.Version(e.File.Version))
	defer p.Poke(s.Agent.ID)
	return p.Bus.Agent(s.Agent.Source.Dir).Deliver(bus.Message{
		Name: p.Bus.NewName(), From: bus.FromHost(p.Scope.Host),
		Subject: bus.OneLine(notice.Subject), Tags: []string{"resource"}, Body: notice.Body,
	})
}
