package sim

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/timeline"
)

// The hosts of a generated fleet. Only the first is simulated.
const (
	localHost  spec.Host = "lab"
	remoteHost spec.Host = "far"
)

// Fleet is the catalog that a run starts from.
type Fleet struct {
	Host     spec.Host
	Settings fact.Settings
	Agents   []*fact.Agent
}

// FleetOf takes the shape of a real catalog: its graph, tasks and policies.
// What the tasks would run is left behind.
func FleetOf(s *catalog.Snapshot) (*Fleet, error) {
	if err := errors.Join(s.SettingsErr, s.Issues().Err()); err != nil {
		return nil, fmt.Errorf("cannot simulate a catalog with errors: %w", err)
	}
	if len(s.Fleet.OnHost(s.Host)) == 0 {
		return nil, fmt.Errorf("cannot simulate %s: it declares no agent for host '%s'; name another with --host", s.Root, s.Host)
	}
	f := &Fleet{Host: s.Host, Settings: fact.Settings{EscalateAfter: s.Settings.EscalateAfter, MaxStarting: cmp.Or(s.Settings.MaxStarting, 2)}}
	for _, a := range s.Fleet.Agents() {
		agent := &fact.Agent{ID: a.ID, Host: a.Host, Supervisor: spec.AgentID(a.Supervisor), State: a.Desired.State, Restart: a.Restart, Name: a.Name}
		if parent := s.Fleet.Parent(a); parent != nil {
			agent.Supervisor = parent.ID
		}
		for _, t := range a.Tasks {
			if len(s.Fleet.WithID(a.ID)) > 1 || len(s.Fleet.WithRuntimeID(t.RuntimeID)) > 1 {
				return nil, fmt.Errorf("cannot simulate %s: an ID in it is declared twice; `st2 validate` names both files", a.Source.Path)
			}
			agent.Tasks = append(agent.Tasks, fact.Task{
				ID: t.RuntimeID, Name: t.Name, Kind: t.Kind, Keep: t.Keep, Harness: t.Harness != nil, Companion: t.Derived,
				AdoptOnly: t.Lifecycle == spec.AdoptOnly || !t.HasLaunch(),
			})
		}
		f.Agents = append(f.Agents, agent)
	}
	return f, nil
}

// generateFleet draws a small fleet, since most bugs need few agents and many faults.
func generateFleet(line *timeline.Timeline) *Fleet {
	f := &Fleet{Host: localHost, Settings: fact.Settings{
		EscalateAfter: timeline.Pick(line, 10*time.Second, 25*time.Second), MaxStarting: 1 + line.IntN(2),
		StuckAfter: 5 * time.Second, Profiles: line.Chance(0.3),
	}}
	for range 2 + line.IntN(4) {
		f.Agents = append(f.Agents, generateAgent(line, f.Agents))
	}
	if line.Chance(0.1) {
		f.Agents[0].Host = remoteHost
	}
	drawSleepers(line, f)
	return f
}

func generateAgent(line *timeline.Timeline, others []*fact.Agent) *fact.Agent {
	a := &fact.Agent{ID: "root", Host: localHost, State: spec.Running, Restart: generatePolicy(line)}
	if len(others) > 0 {
		a.ID, a.Supervisor = spec.AgentID(fmt.Sprint("w", len(others))), timeline.Pick(line, others...).ID
	}
	main := fact.Task{
		ID: spec.RuntimeID(a.ID), Name: spec.MainTask, Kind: spec.PTY, Keep: line.Chance(0.08), AdoptOnly: line.Chance(0.05),
	}
	switch line.IntN(5) {
	case 0:
		main.Harness = true
		a.Tasks = []fact.Task{main}
	case 1:
		a.Tasks = []fact.Task{main, companionOf(a.ID)}
	case 2:
		a.Tasks = []fact.Task{main}
	default:
		main.Kind = spec.Exec
		a.Tasks = []fact.Task{main}
	}
	if line.Chance(0.1) {
		a.Schedule = generateSchedule(line)
	}
	if line.Chance(0.25) {
		a.Tasks = append(a.Tasks, generateSideTask(line, a.ID))
	}
	return a
}

func companionOf(id spec.AgentID) fact.Task {
	return fact.Task{ID: spec.RuntimeID(id + ".ding"), Name: spec.DingTask, Kind: spec.Exec, Companion: true}
}

func generateSideTask(line *timeline.Timeline, id spec.AgentID) fact.Task {
	return fact.Task{ID: spec.RuntimeID(id + ".side"), Name: "side", Kind: timeline.Pick(line, spec.PTY, spec.Exec), Keep: line.Chance(0.1)}
}

func generatePolicy(line *timeline.Timeline) spec.Restart {
	return spec.Restart{
		Attempts: 1 + line.IntN(3), Mode: timeline.Pick(line, spec.Delay, spec.Fail),
		Interval: timeline.Pick(line, 10*time.Second, 20*time.Second, 40*time.Second),
		Delay:    timeline.Pick(line, 0, 0, 200*time.Millisecond, 5*time.Second),
	}
}

// patience is how long the fleet may need to come to rest: for the longest
// policy to run out, a fault to climb the longest chain, and harnesses to boot.
func (f *Fleet) patience() time.Duration {
	above := make(map[spec.AgentID]spec.AgentID, len(f.Agents))
	for _, a := range f.Agents {
		above[a.ID] = a.Supervisor
	}
	var policy, boots time.Duration
	chain := 0
	for _, a := range f.Agents {
		policy = max(policy, 2*a.Restart.Interval+a.Restart.Delay)
		depth := 0
		for id := above[a.ID]; id != "" && depth < len(f.Agents); id = above[id] {
			depth++
		}
		chain = max(chain, depth)
		if main := a.Main(); main != nil && main.Harness {
			boots += time.Second
		}
	}
	return max(policy, time.Duration(chain+1)*(f.Settings.EscalateAfter+5*time.Second)) + boots + f.restTime()
}
