package spec

import (
	"slices"
	"strings"
)

// Driver names a coding harness that st2 can drive natively.
type Driver string

// The drivers.
const (
	Claude   Driver = "claude"
	Codex    Driver = "codex"
	Pi       Driver = "pi"
	OpenCode Driver = "opencode"
	OMP      Driver = "omp"
)

// traits is all that a declaration needs to know about one harness.
type traits struct {
	name Driver
	// verb is the `st2 driver` subcommand that runs it.
	verb string
	// transport is the value of deliver that puts an authored launch under its driver.
	transport Transport
	// effortFlag is empty if it has no such setting. effortPrefix goes before the value.
	effortFlag, effortPrefix string
	// promptFlag goes before the prompt.
	promptFlag string
	// daemon is the name of a process that it detaches to serve itself.
	daemon string
	// digested follows the program in a fingerprint, though not in a launch.
	// Stored fingerprints hold it, and an upgrade must show no drift.
	digested []string
}

var harnesses = []traits{
	{name: Claude, verb: "claude-session", transport: MCP, effortFlag: "--effort"},
	{name: Codex, verb: "codex", transport: AppServer, effortFlag: "-c", effortPrefix: "model_reasoning_effort="},
	{name: Pi, verb: "pi-session", transport: PiChannel, effortFlag: "--thinking", digested: []string{"-a"}},
	{name: OpenCode, verb: "opencode-session", promptFlag: "--prompt"},
	{name: OMP, verb: "omp-session", effortFlag: "--thinking", daemon: "omp daemon"},
}

// findHarness returns the zero traits if none matches.
func findHarness(matches func(traits) bool) traits {
	if i := slices.IndexFunc(harnesses, matches); i >= 0 {
		return harnesses[i]
	}
	return traits{}
}

func (d Driver) traits() traits { return findHarness(func(t traits) bool { return t.name == d }) }

// Drivers lists every driver.
func Drivers() (names []Driver) {
	for _, t := range harnesses {
		names = append(names, t.name)
	}
	return names
}

// Known reports whether d names a harness.
func (d Driver) Known() bool { return d.Verb() != "" }

// Verb is the `st2 driver` subcommand that runs the harness.
func (d Driver) Verb() string { return d.traits().verb }

// DriverOfVerb is the reverse of Verb, or "".
func DriverOfVerb(verb string) Driver {
	return findHarness(func(t traits) bool { return t.verb == verb }).name
}

// TakesEffort reports whether the harness's block may set an effort.
func (d Driver) TakesEffort() bool { return d.traits().effortFlag != "" }

// PromptFlag is the option that takes the first prompt, or "" if that is a plain argument.
func (d Driver) PromptFlag() string { return d.traits().promptFlag }

// HasDaemon reports whether a process of that name is the harness's own, though detached from it.
func (d Driver) HasDaemon(name string) bool { return name != "" && name == d.traits().daemon }

// Transport is the value of deliver.
type Transport string

// The transports.
const (
	MCP       Transport = "mcp"
	AppServer Transport = "app-server"
	PiChannel Transport = "pi-channel"
)

// Driver returns the driver that speaks the transport, or "" if none does.
func (t Transport) Driver() Driver {
	return findHarness(func(h traits) bool { return t != "" && h.transport == t }).name
}

// Allowance is allow-bus: the harness runs st2's mail, state and job commands without asking.
type Allowance struct {
	// Extra names further commands of st2's, such as "faults".
	Extra []string `json:"extra,omitempty"`
}

// Commands lists the subcommands of st2 that are allowed. A nil Allowance has none.
func (a *Allowance) Commands() []string {
	if a == nil {
		return nil
	}
	return slices.Concat([]string{"message", "status", "context", "activity", "agents", "job"}, a.Extra)
}

// flags tell a driver of the allowance.
func (a *Allowance) flags() []string {
	switch {
	case a == nil:
		return nil
	case len(a.Extra) == 0:
		return []string{"--allow-bus"}
	}
	return []string{"--allow-bus", "--allow=" + strings.Join(a.Extra, ",")}
}

// ReadinessKind says how a harness is entitled to a model.
type ReadinessKind string

// The readiness kinds.
const (
	Credential ReadinessKind = "credential"
	Anonymous  ReadinessKind = "anonymous"
)

// Readiness is the declared delivery readiness.
type Readiness struct {
	Kind      ReadinessKind `json:"kind"`
	AccountID string        `json:"account_id,omitempty"`
	Harness   Driver        `json:"harness,omitempty"`
	// Models is sorted and holds no repeats.
	Models []string `json:"models,omitempty"`
}

// Harness is a harness block, which supplies the agent's main task.
type Harness struct {
	Driver      Driver   `json:"driver"`
	Prompt      string   `json:"prompt"`
	Model       string   `json:"model,omitempty"`
	Effort      string   `json:"effort,omitempty"`
	Args        []string `json:"args,omitempty"`
	DevChannels bool     `json:"dev_channels,omitempty"`
}

// DevChannelsFlag makes Claude Code load st2's MCP server as a channel.
const DevChannelsFlag = "--dangerously-load-development-channels=server:st2"

// provider is the harness's own command line. The prompt is prose, so it is
// never expanded.
func (h *Harness) provider(vars Lookup) []string {
	argv := []string{string(h.Driver)}
	option := func(flag, prefix, value string) {
		if value != "" {
			argv = append(argv, flag, prefix+Expand(value, vars))
		}
	}
	t := h.Driver.traits()
	option("--model", "", h.Model)
	option(t.effortFlag, t.effortPrefix, h.Effort)
	if h.DevChannels {
		argv = append(argv, DevChannelsFlag)
	}
	argv = append(argv, expandAll(h.Args, vars)...)
	if t.promptFlag != "" {
		argv = append(argv, t.promptFlag)
	}
	return append(argv, h.Prompt)
}
