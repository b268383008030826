package machine

import (
	"bytes"
	"encoding/json"

	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// record writes the history as a real supervisor does, and reads back what has
// reached the disk. It deletes the older events, so no run can depend on them.
func (s *supervisor) record(events []messages.Event) {
	if len(events) == 0 {
		return
	}
	m, path := s.machine, s.machine.scope.HistoryDir()+"/current.jsonl"
	_ = m.outside.Remove(path)
	s.performer.Record(events...)
	data, _ := m.outside.ReadHead(path, 1<<30)
	for line := range bytes.Lines(data) {
		var e fact.Recorded
		if json.Unmarshal(line, &e) == nil {
			m.Note(e)
		}
	}
}
