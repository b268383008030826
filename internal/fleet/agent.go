package fleet

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Agent is one agent. Its JSON is a row of `st2 agents --json`, and holds no
// age, so it stays the same while nothing changes.
type Agent struct {
	Spec *spec.Agent `json:"-"`

	Identity    string          `json:"identity"`
	Status      bus.Presence    `json:"status"`
	Name        *string         `json:"name"`
	Description *string         `json:"description"`
	Retired     bool            `json:"retired"`
	Resources   []spec.Resource `json:"resources"`
	// Mail is nil unless it was asked for.
	*Mail
	DesiredState       spec.DesiredState `json:"desiredState"`
	DesiredStateReason *string           `json:"desiredStateReason"`
	ObservedState      *ObservedState    `json:"observedState"`
	DriverDiagnostic   Diagnostic        `json:"driverDiagnostic"`
	Context            *Context          `json:"context"`
	ID                 spec.AgentID      `json:"id"`
	Address            spec.Address      `json:"address"`
	BusAddress         *string           `json:"busAddress"`
	Activity           *Activity         `json:"activity"`
	State              State             `json:"state"`
	// LoadError says why its declaration does not load. Spec is then only what could be made out.
	LoadError string          `json:"declarationError,omitempty"`
	Stuck     *messages.Stuck `json:"stuck,omitempty"`
	Job       *HeldJob        `json:"job,omitempty"`
	// Budget is the use of the one that it declares.
	Budget *messages.BudgetUse `json:"budget,omitempty"`
	// Host is set in a synced catalog.
	Host *hosts.Life `json:"host,omitempty"`

	// Cause says why it is in its state, and may be empty.
	Cause string `json:"-"`
	// Remote means that it is on another host, whose tasks are not seen from here.
	Remote bool    `json:"-"`
	Tasks  []*Task `json:"-"`
	// Faults holds the open ones.
	Faults []messages.Episode `json:"-"`

	lasting []messages.Episode
	// spent is the budget that stops it.
	spent      *messages.BudgetUse
	report     bus.Observed
	presenceAt bus.Millis
}

// Label is what to call it before a person: its address, after its host unless that is this one.
func (a *Agent) Label() string {
	if a.Remote {
		return string(a.Spec.Host) + "." + string(a.Address)
	}
	return string(a.Address)
}

// Main returns its main task, or nil.
func (a *Agent) Main() *Task {
	if i := slices.IndexFunc(a.Tasks, func(t *Task) bool { return t.Task == spec.MainTask }); i >= 0 {
		return a.Tasks[i]
	}
	return nil
}

// Mail is the part of an Agent that costs a listing of the inbox.
type Mail struct {
	LastActivity *bus.Millis `json:"lastActivity"`
	Inbox        int         `json:"inbox"`
}

// ObservedState is the driver's view of the harness.
type ObservedState struct {
	State       bus.HarnessState `json:"state"`
	BlockedOn   string           `json:"blockedOn"`
	InputBuffer bus.InputBuffer  `json:"inputBuffer"`
	Ask         bus.Ask          `json:"ask"`
	Harness     string           `json:"harness"`
	Since       bus.Millis       `json:"since"`
	Reason      *string          `json:"reason"`
	Exit        *string          `json:"exit"`
}

// Context is how full a live harness's context window was at the model's last reply.
type Context struct {
	Used    int  `json:"usedTokens"`
	Window  *int `json:"windowTokens"`
	Percent *int `json:"usedPercent"`
}

func contextOf(o bus.Observed) *Context {
	if o.Usage.Used <= 0 || o.State == bus.HarnessEnded || o.State == bus.HarnessUnknown {
		return nil
	}
	c := &Context{Used: o.Usage.Used}
	if window := o.Usage.Window; window > 0 {
		c.Window, c.Percent = &window, new(100*c.Used/window)
	}
	return c
}

// Brief is the share of the window, else the number of tokens, else a dash.
func (c *Context) Brief() string {
	switch {
	case c == nil:
		return "-"
	case c.Percent != nil:
		return strconv.Itoa(*c.Percent) + "%"
	}
	return strconv.Itoa(c.Used)
}

// Diagnostic says whether the driver reports trouble: "absent" or "failure".
// Stage, ProducerVersion, Support and Recovery are for details that no driver
// records. EvidenceAge stays null too, or the row would change by itself.
type Diagnostic struct {
	Status          string      `json:"status"`
	Driver          *string     `json:"driver"`
	Stage           *string     `json:"stage"`
	Reason          *string     `json:"reason"`
	Source          *string     `json:"source"`
	ProducerVersion *string     `json:"producerVersion"`
	Support         *string     `json:"support"`
	ObservedAt      *bus.Millis `json:"observedAt"`
	EvidenceAge     *bus.Millis `json:"evidenceAgeMs"`
	Recovery        *string     `json:"recovery"`
}

// Activity is what the agent says it is doing, and whether to doubt that.
type Activity struct {
	Status    *string    `json:"status"`
	Plan      *string    `json:"plan"`
	Step      *string    `json:"step"`
	UpdatedAt bus.Millis `json:"updatedAt"`
	Stale     bool       `json:"stale"`
}

// OrNull makes a zero value null in JSON.
func OrNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}

func newAgent(a *spec.Agent) *Agent {
	row := &Agent{
		Spec: a, Identity: a.BusIdentity(), Name: OrNull(a.Name), Description: OrNull(a.Description),
		Retired: a.Desired.State == spec.Retired, Resources: a.Resources,
		DesiredState: a.Desired.State, DesiredStateReason: OrNull(a.Desired.Reason),
		ID: a.ID, Address: a.Address, BusAddress: OrNull(a.BusAddress()),
	}
	if row.Resources == nil {
		row.Resources = []spec.Resource{} // In JSON a list, never null.
	}
	return row
}

// Of reads only what the bus says of an agent. It has no State.
func Of(d *directory.Directory, declared *spec.Agent) *Agent {
	a := newAgent(declared)
	a.readBus(d.Bus, false)
	a.heedHost(hosts.Open(d.Bus.FS, d.Scope.Catalog).Lives([]*spec.Agent{declared}, d.Bus.Now()), d.Scope.Host)
	return a
}

func (a *Agent) readBus(b bus.Bus, mail bool) {
	box := b.Agent(a.Spec.Source.Dir)
	a.Status, a.presenceAt = box.Presence()
	a.ObservedState, a.report, a.Context, a.DriverDiagnostic, a.Activity = nil, bus.Observed{}, nil, Diagnostic{Status: "absent"}, nil
	if o, ok := box.Observed(); ok {
		a.ObservedState = &ObservedState{o.State, o.BlockedOn, o.InputBuffer, o.Ask, o.Harness, o.Since, OrNull(o.Reason), OrNull(o.Exit)}
		a.report, a.Context = o, contextOf(o)
		if o.State.CannotAct() && o.State != bus.HarnessEnded {
			a.DriverDiagnostic = Diagnostic{
				Status: "failure", Driver: OrNull(o.Harness), Reason: OrNull(cmp.Or(o.Reason, string(o.State))),
				Source: new("harness-state"), ObservedAt: OrNull(o.Since),
			}
		}
	}
	if act, ok := box.Activity(); ok {
		a.Activity = &Activity{OrNull(act.Status), OrNull(act.Plan), OrNull(act.Step), act.UpdatedAt, act.Stale(b.Now(), a.Status)}
	}
	if mail {
		unread, _ := box.Names(bus.Inbox) // One unreadable inbox must not hide the fleet.
		a.Mail = &Mail{LastActivity: OrNull(max(a.presenceAt, box.Changed())), Inbox: len(unread)}
	}
}

// heedHost withdraws what another host last said, once that has fallen silent.
func (a *Agent) heedHost(lives map[spec.Host]hosts.Life, here spec.Host) {
	life, synced := lives[a.Spec.Host]
	if !synced {
		return
	}
	if a.Host = &life; !life.Silent || life.Host == here {
		return
	}
	a.Status, a.ObservedState = bus.Unknown, nil
	if a.Activity != nil {
		a.Activity.Stale = true
	}
}
