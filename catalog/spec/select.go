package spec

import (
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

// SelectError reports a reference that names no agent, or several.
type SelectError struct {
	Ref     string
	Matches []*Agent
}

// Error reads well with " in catalog PATH" after it when nothing matched.
func (e *SelectError) Error() string {
	if len(e.Matches) == 0 {
		return fmt.Sprintf("no agent '%s' found", e.Ref)
	}
	var names []string
	for _, a := range e.Matches {
		names = append(names, fmt.Sprintf("%s (%s)", a.BusIdentity(), a.Source.Path))
	}
	return fmt.Sprintf("agent '%s' is ambiguous: it matches %s", e.Ref, strings.Join(names, ", "))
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

// ByAddress selects by a bare or host-qualified address. The local host comes
// before the others, and a retired agent is found only if no live one matches.
func (f *Fleet) ByAddress(ref string, local Host) (*Agent, error) {
	matches := f.WithAddress(Address(ref))
	for host, address := range splits(ref) {
		matches = append(matches, onHost(f.WithAddress(Address(address)), Host(host))...)
	}
	matches = preferring(inOrder(matches), func(a *Agent) bool { return a.Desired.State != Retired })
	return exactlyOne(ref, preferring(matches, func(a *Agent) bool { return a.Host == local }))
}

// ByRef selects the target of an edit: a bus identity, or else a bare identity
// that is unique in the catalog.
func (f *Fleet) ByRef(ref string) (*Agent, error) {
	matches := f.withBusIdentity(ref)
	if len(matches) == 0 {
		matches = f.WithIdentity(Identity(ref))
	}
	return exactlyOne(ref, matches)
}

// TaskSelectError reports a selector that names no local task, or several.
type TaskSelectError struct {
	Selector string
	// Reason is ErrNotFound or ErrAmbiguous.
	Reason error
}

func (e *TaskSelectError) Error() string {
	if errors.Is(e.Reason, ErrAmbiguous) {
		return fmt.Sprintf("task selector %q is ambiguous", e.Selector)
	}
	return fmt.Sprintf("task selector %q did not resolve to one local task", e.Selector)
}

func (e *TaskSelectError) Unwrap() error { return e.Reason }

// SelectTask selects one task of host by runtime ID or "<agent-id>.<name>".
func (f *Fleet) SelectTask(selector string, host Host) (TaskRef, error) {
	matches := f.WithRuntimeID(RuntimeID(selector))
	for id, name := range splits(selector) {
		for _, a := range f.WithID(AgentID(id)) {
			if ref := (TaskRef{a, a.Task(name)}); ref.Task != nil && !slices.Contains(matches, ref) {
				matches = append(matches, ref)
			}
		}
	}
	matches = slices.DeleteFunc(matches, func(ref TaskRef) bool { return ref.Agent.Host != host })
	switch len(matches) {
	case 0:
		return TaskRef{}, &TaskSelectError{selector, ErrNotFound}
	case 1:
		return matches[0], nil
	}
	return TaskRef{}, &TaskSelectError{selector, ErrAmbiguous}
}

// SelectNamed is SelectTask for what a person types, which may also be the
// address of a local agent, meaning its main task.
func (f *Fleet) SelectNamed(name string, host Host) (TaskRef, error) {
	ref, err := f.SelectTask(name, host)
	if errors.Is(err, ErrNotFound) {
		if a, missed := f.ByAddress(name, host); missed == nil && a.Host == host && a.Task(MainTask) != nil {
			return TaskRef{a, a.Task(MainTask)}, nil
		}
	}
	return ref, err
}

// TaskName is what to call a task before a person. SelectNamed finds it by that name.
func (f *Fleet) TaskName(a *Agent, t *Task) string {
	if string(a.ID) != a.BusIdentity() {
		if ref, err := f.SelectNamed(string(a.Address), a.Host); err == nil && ref.Task == t {
			return string(a.Address)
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
