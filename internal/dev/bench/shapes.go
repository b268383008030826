//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const host = "lab"

// shape is a way to declare a fleet.
type shape string

const (
	// plain is short KDL, with every agent under the root.
	plain shape = "plain"
	// long is KDL of about 2.5 KB, in chains of supervisors 60 deep.
	long shape = "long"
	// mixed is like long, with a third each in KDL, TOML and JSON.
	mixed shape = "mixed"
	// wide is one agent that has all the tasks.
	wide shape = "wide"
)

const chainDepth = 60

func agentName(i int) string { return fmt.Sprintf("a%d", i) }
func agentID(i int) string   { return fmt.Sprintf("0199c000-0000-7000-8000-%012d", i) }
func agentDir(i int) string  { return "catalog/agents/" + host + "/" + agentName(i) }
func taskPath(i int) string  { return fmt.Sprintf("tasks/t%d/run", i) }

// declaration is an agent, with the keys of TOML and JSON.
type declaration struct {
	Identity    string              `json:"identity" toml:"identity"`
	ID          string              `json:"id" toml:"id"`
	Host        string              `json:"host" toml:"host"`
	Supervisor  string              `json:"supervisor,omitempty" toml:"supervisor,omitempty"`
	Description string              `json:"description" toml:"description"`
	Env         map[string]string   `json:"env" toml:"env"`
	Resource    map[string]resource `json:"resource" toml:"resource"`
	Exec        map[string]execTask `json:"exec" toml:"exec"`
}

type resource struct {
	URI string `json:"uri" toml:"uri"`
}

type execTask struct {
	Argv []string `json:"argv" toml:"argv"`
}

func declared(i int, s shape) declaration {
	d := declaration{Identity: agentName(i), ID: agentID(i), Host: host, Exec: map[string]execTask{}}
	if i > 0 {
		d.Supervisor = agentID(0)
	}
	if s != long && s != mixed {
		return d
	}
	if i%chainDepth != 0 {
		d.Supervisor = agentID(i - 1)
	}
	d.Description = strings.Repeat("Prüft Änderungen und schreibt 報告. ", 12) + d.Identity
	d.Env, d.Resource = map[string]string{}, map[string]resource{}
	for k := range 20 {
		d.Env[fmt.Sprintf("SETTING_%d", k)] = fmt.Sprintf("$HOME/projects/%s/part-%d/settings", d.Identity, k)
	}
	for k := range 8 {
		d.Resource[fmt.Sprintf("work-%d", k)] = resource{fmt.Sprintf("issue://shop/%d/comments/%d", i, k)}
	}
	return d
}

// kdl spells the agent, with further lines of its body.
func (d declaration) kdl(more string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "agent %q {\n  id %q\n  host %q\n", d.Identity, d.ID, d.Host)
	if d.Supervisor != "" {
		fmt.Fprintf(&b, "  supervisor %q\n", d.Supervisor)
	}
	if d.Description != "" {
		fmt.Fprintf(&b, "  // What the roster shows.\n  description %q\n  env {\n", d.Description)
		for name, value := range d.Env {
			fmt.Fprintf(&b, "    %s %q\n", name, value)
		}
		b.WriteString("  }\n")
	}
	for name, r := range d.Resource {
		fmt.Fprintf(&b, "  resource %q uri=%q\n", name, r.URI)
	}
	for name, t := range d.Exec {
		fmt.Fprintf(&b, "  exec %q { argv %q; }\n", name, t.Argv[0])
	}
	return b.String() + more + "}\n"
}

// declare writes agent i, whose task is the script at taskPath(i).
func (l *lab) declare(i int, s shape) {
	d := declared(i, s)
	d.Exec["main"] = execTask{[]string{l.path(taskPath(i))}}
	switch {
	case s == mixed && i%3 == 1:
		l.write(agentDir(i)+"/agent.toml", string(must(toml.Marshal(d))))
	case s == mixed && i%3 == 2:
		l.write(agentDir(i)+"/agent.json", string(must(json.MarshalIndent(d, "", "  "))))
	default:
		l.write(agentDir(i)+"/agent.kdl", d.kdl(""))
	}
}

func (l *lab) declareFleet(tasks int, s shape) {
	if s != wide {
		for i := range tasks {
			l.declare(i, s)
		}
		return
	}
	d := declared(0, s)
	for i := range tasks {
		d.Exec[fmt.Sprintf("t%d", i)] = execTask{[]string{l.path(taskPath(i))}}
	}
	l.write(agentDir(0)+"/agent.kdl", d.kdl(""))
}
