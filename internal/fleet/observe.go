package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/actors/custody"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/daemon/stuck"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// census is an inventory being taken.
type census struct {
	Inventory
	scope  scope.Scope
	reader *effects.Performer
	judge  custody.Judge
}

// Take observes every task that is declared on the scope's host.
func Take(scope scope.Scope) Inventory {
	c := newCensus(daemon.Options{Scope: scope})
	c.take()
	return c.result()
}

func newCensus(o daemon.Options) *census {
	return &census{
		Inventory: Inventory{Schema: schema, Catalog: o.Scope.Catalog, Host: o.Scope.Host, Errors: []string{}, Tasks: []Task{}},
		scope:     o.Scope, reader: daemon.Reader(o),
	}
}

func (c *census) result() Inventory {
	slices.Sort(c.Errors)
	c.Errors = slices.Compact(c.Errors)
	c.Complete = len(c.Errors) == 0
	return c.Inventory
}

func (c *census) fail(format string, args ...any) {
	c.Errors = append(c.Errors, fmt.Sprintf(format, args...))
}

func (c *census) open() messages.PassOpened {
	opened := c.reader.Do(context.Background(), messages.OpenPass{Full: true}).(messages.PassOpened)
	if c.Errors = append(c.Errors, opened.Errors...); opened.Blocked != "" {
		c.fail("%s", opened.Blocked)
	}
	return opened
}

func (c *census) take() {
	before, _ := catalog.ReadGeneration(fsys.OS{}, c.Catalog) // Opening reports a bad one.
	opened := c.open()
	if opened.Blocked != "" {
		return
	}
	c.Fleet, c.Settings, c.PTYRoot = opened.Fleet, opened.Settings, c.reader.PTYRoot()
	targets := c.targets()
	c.list(targets, c.observe(targets))
	c.confirmHolders()
	again := c.open()
	if after, _ := catalog.ReadGeneration(fsys.OS{}, c.Catalog); after != before || len(again.Changed) > 0 || c.reader.PTYRoot() != c.PTYRoot {
		c.fail("the catalog changed while the tasks were observed")
	}
}

func (c *census) list(targets []messages.Target, observed messages.Observed) {
	for i, t := range targets {
		if actors.DeclaredTwice(c.Fleet, c.Host, t.ID) {
			observed.Targets[i] = messages.Observation{Reason: "its runtime ID is declared twice"}
		}
	}
	registers, err := hosts.NewRegistry(fsys.OS{}, c.scope).Read()
	if err != nil {
		c.fail("%v", err)
	}
	c.judge = custody.NewJudge(c.Catalog, c.Host, registers)
	c.Launcher, c.Tasks = c.findLauncher(), make([]Task, len(targets))
	c.reader.Each(len(targets), func(i int) { c.Tasks[i] = c.describe(targets[i], observed.Targets[i]) })
	c.addParks()
	for _, t := range c.Tasks {
		if t.Runtime.Error != nil {
			c.fail("%s: %s", t.RuntimeID, *t.Runtime.Error)
		}
	}
	for _, seen := range observed.Strays {
		gen := seen.Generation
		c.Undeclared = append(c.Undeclared, Undeclared{Agent: seen.Owner, RuntimeID: gen.Task, Kind: gen.Kind, PID: gen.PID})
	}
}

func (c *census) targets() []messages.Target {
	var targets []messages.Target
	for _, a := range c.Fleet.OnHost(c.Host) {
		if len(c.Fleet.WithID(a.ID)) > 1 {
			c.fail("agent ID '%s' is declared twice", a.ID)
		}
		for i := range a.Tasks {
			targets = append(targets, messages.Target{ID: a.Tasks[i].RuntimeID, Agent: a, Task: &a.Tasks[i]})
		}
	}
	slices.SortStableFunc(targets, func(a, b messages.Target) int {
		return cmp.Or(cmp.Compare(a.Agent.ID, b.Agent.ID), cmp.Compare(a.Task.Name, b.Task.Name), cmp.Compare(a.ID, b.ID))
	})
	return targets
}

func (c *census) observe(targets []messages.Target) messages.Observed {
	root, err := fsys.OS{}.Stat(c.PTYRoot)
	if errors.Is(err, fs.ErrNotExist) {
		c.reader.AssumeNoSessions() // Asking a foreign pty might create the root.
	}
	observed := c.reader.Do(context.Background(), messages.Observe{Targets: targets, Strays: true}).(messages.Observed)
	if after, _ := (fsys.OS{}).Stat(c.PTYRoot); err == nil && (after.Device != root.Device || after.Inode != root.Inode) {
		observed.Err = "the PTY root was replaced while it was read"
	}
	if observed.Err != "" {
		c.fail("%s", observed.Err)
		c.reader.AssumeNoSessions()
		why := observed.Err
		observed = c.reader.Do(context.Background(), messages.Observe{Targets: targets}).(messages.Observed)
		for i, t := range targets {
			if t.Task.Kind == spec.PTY {
				observed.Targets[i] = messages.Observation{Reason: why}
			}
		}
	}
	return observed
}

func (c *census) describe(t messages.Target, seen messages.Observation) Task {
	a := t.Agent
	row := Task{
		Agent: a.ID, Task: t.Task.Name, RuntimeID: t.ID, Kind: t.Task.Kind, Lifecycle: t.Task.Lifecycle,
		Retired: a.Desired.State == spec.Retired, DesiredState: Absent,
		AgentDesiredState: a.Desired.State, AgentDesiredStateReason: OrNull(a.Desired.Reason),
		Runtime:    Runtime{State: Exited, ResourceTarget: unavailable(notRunning)},
		BusAddress: OrNull(a.BusAddress()), Launch: Launch{State: UnknownDrift}, Target: t, Seen: seen,
	}
	if a.Desired.State == spec.Running {
		row.DesiredState = Alive
		if seen.Life != messages.Alive {
			row.Held = c.judge.Hold(a)
		}
	}
	var observed *spec.Fingerprint
	switch gen := seen.Generation; {
	case seen.Life == messages.Unproven:
		row.Runtime = Runtime{State: Indeterminate, ResourceTarget: unavailable(runtimeIndeterminate), Error: &seen.Reason}
	case seen.Life == messages.Alive:
		evidence := c.reader.Evidence(gen)
		observed, row.Evidence, row.Stuck = evidence.Launch, evidence, stuck.Look(c.reader, t)
		row.Runtime = Runtime{
			State: Alive, PID: &gen.PID, CreatedAt: &gen.CreatedAt, GenerationID: OrNull(gen.ID()),
			ResourceTarget: locate(proc.ID(evidence.Process)),
		}
	case seen.Life == messages.Absent:
		row.Runtime.State = Absent
	case seen.Vanished:
		row.Runtime.State = Vanished
	}
	if launch, err := c.Launcher.Lower(t); err == nil {
		row.Launch = compare(launch.Fingerprint(), observed)
	}
	return row
}

func compare(desired spec.Fingerprint, observed *spec.Fingerprint) Launch {
	l := Launch{State: UnknownDrift, Desired: &desired.Digest}
	if observed != nil {
		l.State, l.Observed = Converged, &observed.Digest
		if l.Fields = desired.Drift(*observed); len(l.Fields) > 0 {
			l.State = Drifted
		}
	}
	return l
}

// confirmHolders finds the resource targets of a foreign pty's sessions. It
// gives no start token, so a holder's is believed only if it is the same before
// and after the holder has answered as that generation.
func (c *census) confirmHolders() {
	pty := terminal.Find()
	holders := map[*Task]proc.ID{}
	for i := range c.Tasks {
		if t := &c.Tasks[i]; !pty.Native && t.Runtime.State == Alive && t.Seen.Generation.Kind == spec.PTY {
			t.Runtime.ResourceTarget = unavailable(processUnavailable)
			if holder, err := proc.Identify(*t.Runtime.PID); err == nil {
				holders[t] = holder
			}
		}
	}
	if len(holders) == 0 {
		return
	}
	answered, err := pty.Answering(c.PTYRoot)
	for t, holder := range holders {
		if gen, ok := answered[t.RuntimeID]; ok && gen == t.Seen.Generation {
			t.Runtime.ResourceTarget = locate(holder)
		} else if ok && err == nil {
			t.Runtime.ResourceTarget = unavailable(generationChanged)
		}
	}
}

func (c *census) addParks() {
	ids, err := c.reader.Records.ParkIDs()
	if err != nil {
		c.fail("cannot list the parks: %v", err)
	}
	marked := make(map[spec.RuntimeID]bool, len(ids))
	for _, id := range ids {
		marked[id] = true
	}
	plan := actors.Plan{Catalog: c.Catalog, Host: c.Host}
	for i := range c.Tasks {
		t := &c.Tasks[i]
		if !marked[t.RuntimeID] {
			continue
		}
		if park, parked, err := daemon.Park(c.reader.Records, t.RuntimeID); err != nil {
			c.fail("%s: %v", t.RuntimeID, err)
		} else if parked {
			t.Parked = &Parked{
				Since: park.ParkedAt, Reason: park.Reason, SupervisorPID: park.SupervisorPID,
				Recovery: Recovery{Argv: plan.UnparkCommand(t.RuntimeID)},
			}
		}
	}
}

// locate finds a process's resource target, and then proves that it was that process's.
func locate(id proc.ID) ResourceTarget {
	target := resourceTarget(id.PID)
	switch presence, _ := id.Probe(); {
	case id.Start == 0 || presence == proc.Gone || presence == proc.Unknown:
		return unavailable(processUnavailable)
	case presence == proc.Reused:
		return unavailable(generationChanged)
	}
	return target
}
