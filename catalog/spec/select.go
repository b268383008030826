package spec

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A failed selection matches one of these under errors.Is.
var (
	ErrNotFound  = errors.New("not found")
	ErrAmbiguous = errors.New("ambiguous")
)

// SelectError reports a word that names no agent, or several.
type SelectError struct {
	Ref     string
	Matches []*Agent
	// Hint says what the word does name, when that is of no use here.
	Hint string
	// Catalog is where it was sought, if the caller wants that said.
	Catalog string
}

func (e *SelectError) Error() string {
	if len(e.Matches) > 0 {
		var names []string
		for _, a := range e.Matches {
			names = append(names, fmt.Sprintf("%s (ID %s, %s)", a.BusIdentity(), a.ID, a.Source.Path))
		}
		return fmt.Sprintf("agent '%s' is ambiguous: it matches %s; use another of its names, or its ID with the flag for that",
			e.Ref, strings.Join(names, ", "))
	}
	text := fmt.Sprintf("no agent '%s' found", e.Ref)
	if e.Catalog != "" {
		text += " in catalog " + e.Catalog
	}
	if e.Hint != "" {
		text += ": " + e.Hint
	}
	return text
}

// InCatalog makes a failed selection say where it looked. It leaves any other error alone.
func InCatalog(err error, root string) error {
	if missed, ok := errors.AsType[*SelectError](err); ok {
		missed.Catalog = root
	}
	return err
}

func (e *SelectError) Unwrap() error {
	if len(e.Matches) == 0 {
		return ErrNotFound
	}
	return ErrAmbiguous
}

func exactlyOne(ref string, matches []*Agent) (*Agent, error) {
	if len(matches) != 1 {
		return nil, &SelectError{Ref: ref, Matches: matches}
	}
	return matches[0], nil
}

// ByID selects by exact ID, retired agents included.
func (f *Fleet) ByID(id AgentID) (*Agent, error) { return exactlyOne(string(id), f.WithID(id)) }

// ByBusIdentity selects by exact "<host>.<identity>", retired agents included.
func (f *Fleet) ByBusIdentity(name string) (*Agent, error) {
	return exactlyOne(name, f.withBusIdentity(name))
}

// Use is what an agent is selected for. It decides which words are refused,
// and never which agent a word means.
type Use uint8

const (
	// ToRoute reaches an agent's mail or state, by a current address alone: an ID
	// often spells an address that its agent has given up.
	ToRoute Use = iota
	// ToActAs is ToRoute for the sender of mail, who may be retired.
	ToActAs
	// ToOperate looks at or acts on processes, by address, ID or a task's name.
	ToOperate
	// ToEdit changes a declaration, which its identity names too, on any host.
	ToEdit
	// ToRender is ToEdit, with the identities of the local host alone.
	ToRender
)

// Select finds the agent that a person means by a word, and refuses a word that
// could mean two. Task is nil unless the word is a local task's runtime ID, or its
// name after its agent's ID or address.
func (f *Fleet) Select(word string, local Host, use Use) (TaskRef, error) {
	addressed, retired := f.addressed(word, local)
	tasks := f.tasksNamed(word, local)
	meant := slices.Concat(addressed, f.WithID(AgentID(word)))
	for _, ref := range tasks {
		meant = append(meant, ref.Agent)
	}
	switch use {
	case ToRoute, ToActAs:
		if len(addressed) == 0 && use == ToActAs && len(retired) > 0 {
			addressed, meant = retired, retired
		} else {
			meant = only(meant, (*Agent).routable)
		}
		if len(addressed) == 0 {
			return TaskRef{}, &SelectError{Ref: word, Hint: whyUnroutable(meant, retired)}
		}
	case ToEdit:
		meant = slices.Concat(meant, f.withBusIdentity(word), f.WithIdentity(Identity(word)))
	case ToRender:
		meant = onHost(slices.Concat(meant, f.withBusIdentity(word), f.WithIdentity(Identity(word))), local)
	case ToOperate:
		if len(meant)+len(retired) == 0 {
			tasks = f.tasksByAddress(word, local)
			for _, ref := range tasks {
				meant = append(meant, ref.Agent)
			}
		}
	}
	if len(meant) == 0 {
		meant = retired
	}
	a, err := exactlyOne(word, inOrder(meant))
	switch {
	case err != nil:
		return TaskRef{}, err
	case use != ToOperate || len(tasks) == 0:
		return TaskRef{Agent: a}, nil
	case len(tasks) > 1:
		return TaskRef{}, &TaskSelectError{word, ErrAmbiguous}
	}
	return tasks[0], nil
}

func (a *Agent) routable() bool { return a.Desired.State != Retired }

// addressed returns who has the word as a bare or host-qualified address, and who
// had it until retirement. In each list the local host hides the others.
func (f *Fleet) addressed(word string, local Host) (live, retired []*Agent) {
	all := f.WithAddress(Address(word))
	for host, address := range splits(word) {
		all = append(all, onHost(f.WithAddress(Address(address)), Host(host))...)
	}
	isLocal := func(a *Agent) bool { return a.Host == local }
	live = preferring(only(slices.Clone(all), (*Agent).routable), isLocal)
	return live, preferring(only(all, func(a *Agent) bool { return !a.routable() }), isLocal)
}

func (f *Fleet) tasksNamed(word string, local Host) []TaskRef {
	matches := f.WithRuntimeID(RuntimeID(word))
	for id, name := range splits(word) {
		for _, a := range f.WithID(AgentID(id)) {
			if ref := (TaskRef{a, a.Task(name)}); ref.Task != nil && !slices.Contains(matches, ref) {
				matches = append(matches, ref)
			}
		}
	}
	return slices.DeleteFunc(matches, func(ref TaskRef) bool { return ref.Agent.Host != local })
}

// tasksByAddress reads a word as "<address>.<task name>". That is the last
// reading tried, or a task could take an address from another agent.
func (f *Fleet) tasksByAddress(word string, local Host) (matches []TaskRef) {
	for address, name := range splits(word) {
		live, retired := f.addressed(address, local)
		if len(live) == 0 {
			live = retired
		}
		for _, a := range onHost(live, local) {
			if t := a.Task(name); t != nil {
				matches = append(matches, TaskRef{a, t})
			}
		}
	}
	return matches
}

func whyUnroutable(named, retired []*Agent) string {
	switch {
	case len(retired) > 0:
		return fmt.Sprintf("the agent is retired; read what it left with --id %s", retired[0].ID)
	case len(named) > 0:
		return "that is an ID, and its agent's address is " + named[0].BusAddress()
	}
	return ""
}

// TaskSelectError reports a selector that names no local task, or several.
type TaskSelectError struct {
	Selector string
	// Reason is, or wraps, ErrNotFound or ErrAmbiguous.
	Reason error
}

func (e *TaskSelectError) Error() string {
	if !errors.Is(e.Reason, ErrAmbiguous) {
		return fmt.Sprintf("task selector %q did not resolve to one local task", e.Selector)
	} else if agents, ok := errors.AsType[*SelectError](e.Reason); ok {
		return fmt.Sprintf("task selector %q is ambiguous: %v", e.Selector, agents)
	}
	return fmt.Sprintf("task selector %q is ambiguous", e.Selector)
}

func (e *TaskSelectError) Unwrap() error { return e.Reason }

// SelectTask is Select for one task of the local host. An agent stands for its main task.
func (f *Fleet) SelectTask(word string, local Host) (TaskRef, error) {
	ref, err := f.Select(word, local, ToOperate)
	if err != nil {
		return TaskRef{}, &TaskSelectError{word, err}
	}
	if ref.Task = cmp.Or(ref.Task, ref.Agent.Task(MainTask)); ref.Task == nil || ref.Agent.Host != local {
		return TaskRef{}, &TaskSelectError{word, ErrNotFound}
	}
	return ref, nil
}

// TaskName is what to call a task before a person. SelectTask finds it by that name.
func (f *Fleet) TaskName(a *Agent, t *Task) string {
	names := []string{string(a.Address), string(a.Address) + "." + t.Name, string(t.RuntimeID), string(a.ID) + "." + t.Name}
	if string(a.ID) == a.BusIdentity() {
		names = names[2:]
	}
	for _, name := range names {
		if ref, err := f.SelectTask(name, a.Host); err == nil && ref.Task == t {
			return name
		}
	}
	return string(t.RuntimeID)
}

func (f *Fleet) withBusIdentity(ref string) []*Agent {
	var matches []*Agent
	for host, identity := range splits(ref) {
		matches = append(matches, onHost(f.WithIdentity(Identity(identity)), Host(host))...)
	}
	return inOrder(matches)
}

// splits yields what stands before and after each dot, since both halves of a
// qualified name may hold dots themselves.
func splits(name string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i := range len(name) {
			if name[i] == '.' && !yield(name[:i], name[i+1:]) {
				return
			}
		}
	}
}

// preferring narrows agents to those that pass, unless none does.
func preferring(agents []*Agent, pass func(*Agent) bool) []*Agent {
	if slices.ContainsFunc(agents, pass) {
		return only(agents, pass)
	}
	return agents
}
