package sim

import (
	"time"

	"github.com/st2/st2/catalog/spec"
)

// outage has the provider refuse most of the harnesses for a while, and may log one out meanwhile.
func (s *storm) outage() {
	var hit []spec.AgentID
	for _, a := range s.fleet.Agents {
		if main := a.Main(); main != nil && main.Harness && a.Host == s.fleet.Host && s.line.Chance(0.8) {
			hit = append(hit, a.ID)
		}
	}
	if len(hit) == 0 {
		return
	}
	length := s.spell() + time.Duration(s.line.IntN(90))*time.Second
	s.host.Outage(length, s.line.Chance(0.4), hit...)
	if s.wait(length / 2); s.line.Chance(0.2) {
		s.host.LogOut(hit[0])
		s.host.After(2*s.host.Audit, func() { s.host.RateLimit(hit[0], true) })
	}
}

// awaitProvider gives the supervisor the time to bring every agent through.
func (r *run) awaitProvider() {
	const longest = 20 * time.Minute
	for waited := time.Duration(0); len(r.host.Refused()) > 0 && waited < longest && r.checker.Violation() == nil; waited += r.host.Audit {
		r.wait(r.host.Audit)
	}
	r.checker.ExpectThrough(r.host.Refused())
}
