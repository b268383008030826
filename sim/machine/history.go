package machine

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// record writes the history as a real supervisor does, and reads back what has
// reached the disk. Most runs delete the older events, so none can depend on them.
func (s *supervisor) record(events []messages.Event) {
	if len(events) == 0 {
		return
	}
	m, path := s.machine, s.machine.scope.HistoryDir()+"/current.jsonl"
	if !m.KeepsHistory {
		_ = m.outside.Remove(path)
	}
	before := len(m.Disk.Peek(path))
	s.performer.Record(events...)
	data := m.Disk.Peek(path)
	if len(data) < before { // These events have ended the segment.
		entries, _ := m.outside.ReadDir(m.scope.HistoryDir())
		for _, e := range entries {
			if strings.HasSuffix(e.Name, ".jsonl") {
				data = m.Disk.Peek(m.scope.HistoryDir() + "/" + e.Name)
			}
		}
	}
	for line := range bytes.Lines(data[before:]) {
		var e fact.Recorded
		if json.Unmarshal(line, &e) == nil {
			m.Note(e)
		}
	}
}
