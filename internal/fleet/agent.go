package fleet

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/daemon/stuck"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/messages/bus"
)

// Row is one agent in the roster. Its JSON holds no age, so it stays the same
// while nothing changes.
type Row struct {
	Agent *spec.Agent `json:"-"`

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
	// Stuck is left to a caller that can see the agent's processes.
	Stuck *stuck.Finding `json:"stuck,omitempty"`
	// Host is set by WithHosts, in a synced catalog.
	Host *hosts.Life `json:"host,omitempty"`
}

// Mail is the part of a Row that costs a listing of the inbox.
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

// Detail says how much of an agent's state to read.
type Detail bool

// WithMail adds Row.Mail.
const (
	Basic    Detail = false
	WithMail Detail = true
)

// OrNull makes a zero value null in JSON.
func OrNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}

// Describe reads one agent's state.
func Describe(b bus.Bus, a *spec.Agent, detail Detail) Row {
	box := b.Agent(a.Source.Dir)
	presence, stamp := box.Presence()
	row := Row{
		Agent: a, Identity: a.BusIdentity(), Status: presence, Name: OrNull(a.Name), Description: OrNull(a.Description),
		Retired: a.Desired.State == spec.Retired, Resources: a.Resources,
		DesiredState: a.Desired.State, DesiredStateReason: OrNull(a.Desired.Reason), DriverDiagnostic: Diagnostic{Status: "absent"},
		ID: a.ID, Address: a.Address, BusAddress: OrNull(a.BusAddress()),
	}
	if row.Resources == nil {
		row.Resources = []spec.Resource{} // In JSON a list, never null.
	}
	if o, ok := box.Observed(); ok {
		row.ObservedState = &ObservedState{o.State, o.BlockedOn, o.InputBuffer, o.Ask, o.Harness, o.Since, OrNull(o.Reason), OrNull(o.Exit)}
		row.Context = contextOf(o)
		if o.State.CannotAct() && o.State != bus.HarnessEnded {
			row.DriverDiagnostic = Diagnostic{
				Status: "failure", Driver: OrNull(o.Harness), Reason: OrNull(cmp.Or(o.Reason, string(o.State))),
				Source: new("harness-state"), ObservedAt: OrNull(o.Since),
			}
		}
	}
	if act, ok := box.Activity(); ok {
		row.Activity = &Activity{OrNull(act.Status), OrNull(act.Plan), OrNull(act.Step), act.UpdatedAt, act.Stale(b.Now(), presence)}
	}
	if detail == WithMail {
		unread, _ := box.Names(bus.Inbox) // One unreadable inbox must not hide the fleet.
		row.Mail = &Mail{LastActivity: OrNull(max(stamp, box.Changed())), Inbox: len(unread)}
	}
	return row
}

// Rows describes agents in parallel, and sorts them by identity.
func Rows(b bus.Bus, agents []*spec.Agent, detail Detail) []Row {
	rows := make([]Row, len(agents))
	fanout.Each(len(agents), func(i int) { rows[i] = Describe(b, agents[i], detail) })
	slices.SortFunc(rows, func(x, y Row) int {
		if order := cmp.Compare(x.Identity, y.Identity); order != 0 {
			return order
		}
		return spec.CompareAgents(x.Agent, y.Agent)
	})
	return rows
}
