package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// Draft describes a new agent on the selected host. Its texts are literal:
// nothing in them is expanded later.
type Draft struct {
	Identity spec.Identity
	// Supervisor is any name of an agent. The default is the actor, else the
	// host's root; a host's first agent becomes its root.
	Supervisor string
	// Workspace is absolute. A harness without one gets the bundle's .workspace.
	Workspace string
	Role      string
	// SleepAfter is a duration, as a declaration writes it.
	SleepAfter string
	// Argv is what runs, or with a Harness that harness's further arguments.
	Argv          []string
	Harness       spec.Driver
	Prompt, Model string
	// Ding has mail announced in the terminal of Argv.
	Ding bool
	// AllowBus lets the harness use the bus without asking.
	AllowBus bool
}

// Proposal is a new agent that passed admission and can be published.
type Proposal struct {
	Publication
	// Workspace is absolute, or empty if the agent has none.
	Workspace string
	// Sharing lists the agents that already work there.
	Sharing []*spec.Agent
}

// Restarts cost money, so a new agent is parked rather than restarted for ever.
const restartPolicy = `restart { attempts 3; interval "10m"; delay "30s"; mode "fail"; }`

// Propose writes the declaration of a new agent and checks it against the
// catalog, which it does not change.
func (c Catalog) Propose(ctx context.Context, d Draft) (Proposal, error) {
	if err := cmp.Or(checkComponent("a host", c.Host), checkComponent("a name", d.Identity)); err != nil {
		return Proposal{}, err
	}
	unlock, err := c.lock(ctx, "")
	if err != nil {
		return Proposal{}, err
	}
	defer unlock()
	live, err := c.loadWhole()
	if err != nil {
		return Proposal{}, err
	}
	dir := bundleDir(c.Host, d.Identity)
	if err := c.refuseIfPresent(dir, fmt.Errorf("cannot add %s: %s already exists; choose another name", d.Identity, c.abs(dir))); err != nil {
		return Proposal{}, err
	}
	supervisor, err := c.supervisorFor(live.Fleet, d.Supervisor)
	if err != nil {
		return Proposal{}, fmt.Errorf("cannot choose the supervisor: %w", err)
	}
	id, err := c.newID()
	if err != nil {
		return Proposal{}, err
	}
	var above spec.AgentID
	if supervisor != nil {
		above = supervisor.ID
	}
	source, err := NewSpec(c.DeclarationPath(d.Identity), d.Declaration(id, c.Host, above))
	if err != nil {
		return Proposal{}, err
	}
	if d.ownWorkspace() {
		source.folders = []string{workspaceDir}
	}
	a, err := c.admitSource(live, source, nil, nil)
	if err != nil {
		return Proposal{}, err
	}
	paths := c.context(live)
	p := Proposal{Publication: Publication{Source: source, Input: source.Digest}, Workspace: paths.Workspace(a)}
	for _, other := range live.Fleet.OnHost(c.Host) {
		if p.Workspace != "" && other.Desired.State != spec.Retired && other.Workspace != "" && c.sameFolder(paths.Workspace(other), p.Workspace) {
			p.Sharing = append(p.Sharing, other)
		}
	}
	return p, nil
}

// DeclarationPath is where an agent of the selected host is published.
func (c Catalog) DeclarationPath(identity spec.Identity) string {
	return c.abs(declarationPath(c.Host, identity))
}

func (c Catalog) sameFolder(a, b string) bool {
	first, errA := c.FS.Stat(a)
	second, errB := c.FS.Stat(b)
	return a == b || errA == nil && errB == nil && first.Device == second.Device && first.Inode == second.Inode
}

func (c Catalog) supervisorFor(fleet *spec.Fleet, ref string) (*spec.Agent, error) {
	if ref != "" {
		found, err := fleet.Select(ref, c.Host, spec.ToRender)
		if errors.Is(err, spec.ErrNotFound) { // A supervisor may be on another host.
			found, err = fleet.Select(ref, c.Host, spec.ToEdit)
		}
		a := found.Agent
		if err == nil && a.Desired.State == spec.Retired {
			err = fmt.Errorf("%s is retired", a.BusIdentity())
		}
		return a, err
	}
	if actor, err := fleet.ByID(c.Actor); err == nil { // It may add agents only below itself.
		return actor, nil
	}
	switch roots := fleet.Roots(c.Host); len(roots) {
	case 0:
		return nil, nil
	case 1:
		return roots[0], nil
	}
	return nil, errors.New("host " + string(c.Host) + " has several roots: give all but one of them a supervisor")
}

func (d Draft) ownWorkspace() bool { return d.Workspace == "" && d.Harness != "" }

func literal(text string) string { return kdl.Quote(spec.Literal(text)) }

func literals(node string, words []string) string {
	for _, word := range words {
		node += " " + literal(word)
	}
	return node
}

// prose writes several lines as a block that is easy to edit, where that gives the same text.
func prose(text string) string {
	const indent = "\n      "
	odd := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) || r == '\\' }
	if !strings.Contains(text, "\n") || strings.ContainsFunc(text, odd) || strings.Contains(text, `"""`) || strings.Contains(text+"\n", " \n") {
		return kdl.Quote(text)
	}
	return `"""` + indent + strings.ReplaceAll(text, "\n", indent) + indent + `"""`
}

func (d Draft) harnessBlock() string {
	var lines []string
	if d.Model != "" {
		lines = append(lines, "model "+literal(d.Model))
	}
	if len(d.Argv) > 0 {
		lines = append(lines, literals("args", d.Argv))
	}
	return string(d.Harness) + " {\n    " + strings.Join(append(lines, "prompt "+prose(d.Prompt)), "\n    ") + "\n  }"
}

// Declaration is the text of the agent's file. A root has no supervisor.
func (d Draft) Declaration(id spec.AgentID, host spec.Host, supervisor spec.AgentID) []byte {
	var lines []string
	text := func(node, value string) {
		if value != "" {
			lines = append(lines, node+" "+kdl.Quote(value))
		}
	}
	if d.ownWorkspace() {
		d.Workspace = workspaceDir
	}
	text("id", string(id))
	text("host", string(host))
	text("supervisor", string(supervisor))
	text("role", d.Role)
	text("workspace", spec.Literal(d.Workspace))
	text("sleep-after", d.SleepAfter)
	if d.Harness != "" {
		lines = append(lines, d.harnessBlock(), `delivery-readiness "credential"`)
	} else {
		lines = append(lines, literals("argv", d.Argv))
	}
	if d.Ding {
		lines = append(lines, "ding")
	}
	if d.AllowBus {
		lines = append(lines, "allow-bus")
	}
	lines = append(lines, restartPolicy)
	return []byte("agent " + kdl.Quote(string(d.Identity)) + " {\n  " + strings.Join(lines, "\n  ") + "\n}\n")
}
