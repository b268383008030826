package faults

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// Current lists all episodes, or only the open ones, as they stand now: a message
// that was archived since the supervisor last looked counts as an answer.
func (s Store) Current(fleet *spec.Fleet, all bool) ([]messages.Episode, error) {
	list := s.Lasting
	if all {
		list = s.All
	}
	episodes, err := list()
	for i, e := range episodes {
		if hop, ok := e.LastHop(); ok && e.Closure == "" && fleet != nil {
			if holder, err := fleet.ByID(hop.To); err == nil && s.Answered(e, holder) {
				episodes[i].Closure = messages.Answered
			}
		}
	}
	if !all {
		episodes = slices.DeleteFunc(episodes, func(e messages.Episode) bool { return e.Closure != "" })
	}
	return episodes, err
}

// Unattended lists the open episodes: not answered, acknowledged or resolved.
func (s Store) Unattended(fleet *spec.Fleet) ([]messages.Episode, error) {
	return s.Current(fleet, false)
}

// Follow calls show with the episodes raised from now on, until ctx ends. While
// nothing happens it costs one stat a period.
func (s Store) Follow(ctx context.Context, period time.Duration, show func([]messages.Episode), shown []messages.Episode) error {
	known := map[messages.EpisodeID]bool{}
	earlier, _ := s.All()
	for _, e := range earlier {
		known[e.ID] = e.Closure != ""
	}
	for _, e := range shown {
		known[e.ID] = true
	}
	var last fsys.Info
	ticks := time.NewTicker(period)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks.C:
		}
		// A change in the same clock tick as the last look would leave the stat as it was.
		info, _ := s.bus.FS.Stat(s.dir)
		if info == last && s.bus.Now().Sub(info.ModTime()) > 2*period {
			continue
		}
		last = info
		episodes, _ := s.All() // An unreadable file hides no other.
		episodes = slices.DeleteFunc(episodes, func(e messages.Episode) bool { return known[e.ID] })
		for _, e := range episodes {
			known[e.ID] = true
		}
		show(episodes)
	}
}

// Standing says who has an episode, or how it was closed.
func Standing(e messages.Episode, fleet *spec.Fleet) string {
	standing := "not yet told"
	switch hop, told := e.LastHop(); {
	case e.Closure != "":
		standing = string(e.Closure)
	case told && hop.To == messages.Operator:
		standing = "with the operator"
	case told:
		standing = "with " + string(hop.To)
		if fleet != nil {
			if a, err := fleet.ByID(hop.To); err == nil {
				standing = "with " + string(a.Address)
			}
		}
	}
	if e.Count > 1 {
		standing += fmt.Sprintf(", %d times", e.Count)
	}
	return standing
}
