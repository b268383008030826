package sim

import (
	"fmt"

	"github.com/st2/st2/sim/fact"
)

// act changes what an agent's plain main task does, and may follow that up once an
// audit has seen it. A harness speaks for itself.
func (s *storm) act() {
	a := s.anyAgent()
	main, chance := a.Main(), s.line.Chance
	if main == nil || main.Harness || string(main.ID) != string(a.ID) {
		return
	}
	d := fact.Doing{Task: main.ID, Busy: chance(0.8), Prints: chance(0.2), Draft: chance(0.4), Frozen: chance(0.2)}
	s.host.Do(d)
	if chance(0.5) {
		return
	}
	s.wait(s.host.Audit + s.spell())
	if d.Frozen = !d.Frozen; chance(0.5) {
		s.host.Do(d)
		s.wait(s.host.Audit)
	} else {
		s.host.Replace(d.Task, true)
	}
}

func (s *storm) writeNotes() { s.host.WriteNotes(s.anyAgent().ID, fmt.Sprint("as of ", s.line.Now())) }
