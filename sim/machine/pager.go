package machine

import (
	"bytes"
	"encoding/json"

	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// page is the process that runs on-escalation. It meets the disk's faults, but not the supervisor's death.
func (s *supervisor) page(e messages.FileEpisodes) messages.EpisodesFiled {
	m := s.machine
	m.pager = m.Disk.Process("pager")
	defer m.pager.Kill()
	return faults.Open(m.busOn(m.pager), m.scope).Page(e.Episodes, func(lines []byte) error {
		if err := s.call("on-escalation", m.Faults.PagerError); err != nil {
			return err
		}
		var page fact.Paged
		for line := range bytes.Lines(lines) {
			var e fact.Episode
			must(json.Unmarshal(line, &e))
			page.Faults = append(page.Faults, e)
		}
		m.Note(page)
		return nil
	})
}
