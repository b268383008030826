package sim

import (
	"fmt"

	"github.com/st2/st2/sim/fact"
)

// act changes what an agent's plain main task does. A harness speaks for itself.
func (s *storm) act() {
	a := s.anyAgent()
	if main := a.Main(); main != nil && !main.Harness && string(main.ID) == string(a.ID) {
		chance := s.line.Chance
		s.host.Do(fact.Doing{Task: main.ID, Busy: chance(0.8), Prints: chance(0.2), Draft: chance(0.4), Frozen: chance(0.3)})
	}
}

func (s *storm) writeNotes() { s.host.WriteNotes(s.anyAgent().ID, fmt.Sprint("as of ", s.line.Now())) }
