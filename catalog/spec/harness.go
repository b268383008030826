package spec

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

// Drivers lists every driver.
func Drivers() []Driver { return []Driver{Claude, Codex, Pi, OpenCode, OMP} }

// Verb is the `st2 driver` subcommand that runs the harness.
func (d Driver) Verb() string {
	if d == Codex {
		return string(d)
	}
	return string(d) + "-session"
}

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
	switch t {
	case MCP:
		return Claude
	case AppServer:
		return Codex
	case PiChannel:
		return Pi
	}
	return ""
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
	if h.Driver == Pi {
		argv = append(argv, "-a")
	}
	option("--model", "", h.Model)
	switch h.Driver {
	case Claude:
		option("--effort", "", h.Effort)
	case Codex:
		option("-c", "model_reasoning_effort=", h.Effort)
	case Pi, OMP:
		option("--thinking", "", h.Effort)
	case OpenCode:
	}
	if h.DevChannels {
		argv = append(argv, DevChannelsFlag)
	}
	argv = append(argv, expandAll(h.Args, vars)...)
	if h.Driver == OpenCode {
		argv = append(argv, "--prompt")
	}
	return append(argv, h.Prompt)
}
