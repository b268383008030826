package catalog

import (
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
)

// graph blames each break on the agent whose supervisor field causes it.
func (v *validator) graph() {
	for _, host := range v.Fleet.Hosts() {
		switch roots := v.Fleet.Roots(host); len(roots) {
		case 0:
			v.addAt(RootCount, ".", "host '%s' has no root: one agent that is not retired must declare no supervisor", host)
		case 1:
		default:
			v.addAt(RootCount, ".", "host '%s' has %d roots (%s): give all but one a supervisor", host, len(roots), names(roots))
		}
	}
	for a, chain := range v.Fleet.Chains() {
		switch {
		case chain.Fault == spec.SupervisorMissing && chain.Top == a:
			v.unresolved(Error, SupervisorMissing, a)
		case chain.Fault == spec.SupervisorCycle && v.Fleet.Parent(chain.Top) == a:
			v.add(Error, SupervisorCycle, a, "the agent is its own supervisor, through %s: break the cycle", names(append(chain.Ancestors, a)))
		case chain.Fault == spec.SupervisorDepth:
			v.add(Error, SupervisorDepth, a, "the chain of supervisors holds more than %d agents: shorten it", spec.MaxChain)
		case chain.Fault == "" && chain.Top.Desired.State == spec.Retired && a.Desired.State != spec.Retired:
			v.add(Error, RetiredRoot, a, "the chain of supervisors ends at '%s', which is retired: name another supervisor", chain.Top.ID)
		}
	}
}

func (v *validator) danglingSupervisors() {
	for _, a := range v.Fleet.Agents() {
		matches := v.Fleet.Supervisors(a)
		// Two declarations of one ID are an error of their own.
		ambiguous := slices.ContainsFunc(matches, func(m *spec.Agent) bool { return m.ID != matches[0].ID })
		if a.Supervisor != "" && len(matches) == 0 || ambiguous {
			v.unresolved(Warning, DanglingSupervisor, a)
		}
	}
}

func (v *validator) unresolved(severity Severity, code Code, a *spec.Agent) {
	if matches := v.Fleet.Supervisors(a); len(matches) > 0 {
		v.add(severity, code, a, "supervisor '%s' matches %d declarations (%s): name one by a unique id", a.Supervisor, len(matches), names(matches))
	} else {
		v.add(severity, code, a, "supervisor '%s' names no agent: use an agent's id, host.identity, or an identity on this host", a.Supervisor)
	}
}

// names lists the first few agents.
func names(agents []*spec.Agent) string {
	const most = 5
	var list []string
	for _, a := range agents[:min(len(agents), most)] {
		list = append(list, a.BusIdentity())
	}
	if len(agents) > most {
		list = append(list, "…")
	}
	return strings.Join(list, ", ")
}
