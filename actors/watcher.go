package actors

import (
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/messages"
)

// Contract is everything that a watcher responds to, and how. An event that
// no contract accepts is dropped before it reaches an actor.
type Contract struct {
	Name string
	// Roots says where the machine watches for it.
	Roots    string
	Paths    messages.PathClass
	Changes  messages.Change
	Meaning  string
	Debounce Debounce
	Consumer Consumer
}

// Consumer is what a watcher's response goes to.
type Consumer int

// The consumers.
const (
	// TargetedPass rereads the paths and reconciles the agents that they change.
	TargetedPass Consumer = iota
	FullPass
	Couriers
	BoundAgents
	Sleepers
)

const (
	anyChange = messages.Created | messages.Written | messages.Removed
	// mostPaths bounds a watcher's memory. Past it, the response is a full pass.
	mostPaths = 4096
)

// Contracts lists the watchers. A targeted pass costs about as much as one
// stat, so its quiet time need only span the system calls of one save.
var Contracts = []Contract{
	{
		Name: "declarations", Roots: "every folder that discovery reads",
		Paths: messages.DeclarationPath, Changes: anyChange, Meaning: "a declaration may have changed",
		Debounce: Debounce{Quiet: 2 * time.Millisecond, Max: 200 * time.Millisecond}, Consumer: TargetedPass,
	},
	{
		Name: "toml", Roots: "every folder that discovery reads",
		Paths: messages.TOMLPath, Changes: anyChange, Meaning: "a declaration may have changed, and may be half written",
		Debounce: Debounce{Quiet: 100 * time.Millisecond, Max: 2 * time.Second, Headless: true}, Consumer: TargetedPass,
	},
	{
		Name: "shared", Roots: "the catalog's top folder and _templates",
		Paths: messages.SharedPath, Changes: anyChange, Meaning: "settings or render sources may have changed",
		Debounce: Debounce{Quiet: 200 * time.Millisecond, Max: 2 * time.Second}, Consumer: FullPass,
	},
	{
		Name: "generation", Roots: ".st2",
		Paths: messages.GenerationPath, Changes: messages.Created | messages.Removed, Meaning: "a transaction has committed, or a fence has gone",
		Debounce: Debounce{Quiet: 50 * time.Millisecond, Max: time.Second}, Consumer: TargetedPass,
	},
	{
		Name: "custody", Roots: "_sync, in a catalog that is synced",
		Paths: messages.CustodyPath, Changes: anyChange, Meaning: "a host may have released an agent",
		Debounce: Debounce{Quiet: 20 * time.Millisecond, Max: time.Second}, Consumer: TargetedPass,
	},
	{
		Name: "mail", Roots: "the inboxes of local agents, in a catalog that is synced",
		Paths: messages.MailPath, Changes: messages.Created, Meaning: "mail has come from another host",
		Debounce: Debounce{Quiet: 5 * time.Millisecond, Max: 50 * time.Millisecond}, Consumer: Couriers,
	},
	{
		Name: "sleepers", Roots: "the inboxes of local agents with sleep-after",
		Paths: messages.SleeperMailPath, Changes: messages.Created, Meaning: "an agent that may be asleep has mail",
		Debounce: Debounce{Quiet: 2 * time.Millisecond, Max: 50 * time.Millisecond}, Consumer: Sleepers,
	},
	{
		Name: "resources", Roots: "the folders of resolved bindings",
		Paths: messages.ResourcePath, Changes: anyChange, Meaning: "a bound file may have changed",
		Debounce: Debounce{Quiet: 2 * time.Second, Max: 30 * time.Second, Headless: true}, Consumer: BoundAgents,
	},
	{
		Name: "prompt-resources", Roots: "the folders of resolved bindings",
		Paths: messages.PromptResourcePath, Changes: anyChange, Meaning: "a bound file may have changed",
		Debounce: Debounce{Quiet: 20 * time.Millisecond, Max: time.Second, Headless: true}, Consumer: BoundAgents,
	},
}

// Actor names the contract's watcher.
func (c Contract) Actor() messages.ActorID {
	return messages.ActorID{Role: messages.WatcherRole, Name: c.Name}
}

// WatcherOf returns the watcher whose contract accepts an event.
func WatcherOf(e messages.FileEvent) (messages.ActorID, bool) {
	for _, c := range Contracts {
		if c.Paths == e.Class && c.Changes&e.Change != 0 {
			return c.Actor(), true
		}
	}
	return messages.ActorID{}, false
}

// watcher coalesces the events of one contract.
type watcher struct {
	consumer  Consumer
	coalescer coalescer
	paths     map[string]struct{}
}

func newWatcher(name string) *watcher {
	c := Contracts[slices.IndexFunc(Contracts, func(c Contract) bool { return c.Name == name })]
	return &watcher{consumer: c.Consumer, coalescer: coalescer{Debounce: c.Debounce}, paths: map[string]struct{}{}}
}

func (w *watcher) Step(now messages.Instant, m messages.Message) effects {
	var respond bool
	var out effects
	switch m := m.(type) {
	case messages.FileEvent:
		if len(w.paths) < mostPaths {
			w.paths[m.Path] = struct{}{}
		}
		respond, out = w.coalescer.event(now)
	case messages.Due:
		respond, out = w.coalescer.due(now, m)
	}
	if respond {
		out = append(out, w.response())
	}
	return out
}

func (w *watcher) response() messages.Effect {
	paths := slices.Sorted(maps.Keys(w.paths))
	clear(w.paths)
	switch {
	case w.consumer == Couriers:
		return messages.PokeCouriers{Paths: paths}
	case w.consumer == Sleepers && len(paths) < mostPaths:
		return tell(serviceActor(wakeService), messages.MailCame{Paths: paths})
	case w.consumer == BoundAgents:
		return tell(serviceActor(resourceService), messages.BindingsTouched{Paths: paths})
	case w.consumer == FullPass || len(paths) == mostPaths:
		return tell(messages.HostActor, messages.Wake{Full: true})
	}
	return tell(messages.HostActor, messages.Wake{Paths: paths})
}
