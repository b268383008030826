package spec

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
	// At most one of Command and Argv is set.
	Command string
	Argv    []string
	Cwd     string
	// Env already holds what the task inherits from its agent.
	Env, Tags Pairs
	// Keep is the task's own keep or its agent's.
	Keep      bool
	Lifecycle Lifecycle
	// Derived marks a generated companion, which follows the main task.
	Derived bool
}

// Pair is one environment variable or tag.
type Pair struct{ Key, Value string }

// Pairs is a set of pairs in key order.
type Pairs []Pair
