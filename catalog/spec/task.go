package spec

import (
	"slices"
	"strings"
)

// TaskKind says whether a task has a terminal.
type TaskKind string

// The task kinds.
const (
	PTY  TaskKind = "pty"
	Exec TaskKind = "exec"
)

// Lifecycle says whether st2 may launch a task.
type Lifecycle string

// An adopt-only task is watched and stopped, but never launched.
const (
	Service   Lifecycle = "service"
	AdoptOnly Lifecycle = "adopt-only"
)

// The names of the compact task and of its generated companion.
const (
	MainTask = "agent"
	DingTask = "ding"
)

// Task is one process that an agent declares. Its values are not yet expanded.
type Task struct {
	Name      string
	RuntimeID RuntimeID
	Kind      TaskKind
	// At most one of Command, Argv and Harness is set.
	Command string
	Argv    []string
	Harness *Harness
	Cwd     string
	// Env already holds what the task inherits from its agent.
	Env, Tags Pairs
	// EnvFiles are the agent's, then the task's own.
	EnvFiles  []string
	Lifecycle Lifecycle
	// Keep is the task's own keep or its agent's.
	Keep bool
	// LeaveDaemons, its own or its agent's, spares what has left its process group.
	LeaveDaemons bool
	// Derived marks a generated companion, which follows the main task.
	Derived bool
}

// HasLaunch reports whether the task says what to run.
func (t *Task) HasLaunch() bool {
	return t.Command != "" || len(t.Argv) > 0 || t.Harness != nil || t.Derived
}

// Pair is one environment variable or tag.
type Pair struct{ Key, Value string }

// Pairs is a set of pairs in key order.
type Pairs []Pair

func (p Pairs) find(key string) (int, bool) {
	return slices.BinarySearchFunc(p, key, func(e Pair, key string) int { return strings.Compare(e.Key, key) })
}

// Get returns the value of key.
func (p Pairs) Get(key string) (string, bool) {
	if i, ok := p.find(key); ok {
		return p[i].Value, true
	}
	return "", false
}

// Set adds or replaces key, in place.
func (p *Pairs) Set(key, value string) {
	if i, ok := p.find(key); ok {
		(*p)[i].Value = value
	} else {
		*p = slices.Insert(*p, i, Pair{key, value})
	}
}

// Delete removes key, in place.
func (p *Pairs) Delete(key string) {
	if i, ok := p.find(key); ok {
		*p = slices.Delete(*p, i, i+1)
	}
}

// Strings returns each pair as "KEY=VALUE".
func (p Pairs) Strings() []string {
	out := make([]string, len(p))
	for i, e := range p {
		out[i] = e.Key + "=" + e.Value
	}
	return out
}
