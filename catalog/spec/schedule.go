package spec

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// CatchUp says what becomes of the slots that pass while nobody watches.
type CatchUp string

// The latest missed slot is sent, or none.
const (
	CatchUpLatest CatchUp = "latest"
	CatchUpSkip   CatchUp = "skip"
)

// ShortestPeriod bounds every.
const ShortestPeriod = time.Second

// Schedule is a series of instants, its slots. It has Every or Cron.
type Schedule struct {
	// Every counts from the Unix epoch, so that all hosts agree on the slots.
	Every time.Duration
	Cron  Cron
	// Zone is nil for that of the time which the schedule is asked about.
	Zone    *time.Location
	CatchUp CatchUp
	Text    string
}

// Cron is a checked expression of five fields.
type Cron struct {
	Text   string
	fields *cron.SpecSchedule
}

// ParseCron refuses an expression that is malformed, or that no date meets.
func ParseCron(text string) (Cron, error) {
	if strings.Contains(text, "TZ=") {
		return Cron{}, errors.New(`it holds a zone: write time-zone "…" beside it`)
	}
	parsed, err := cron.ParseStandard(strings.TrimSpace(text))
	if err != nil {
		return Cron{}, fmt.Errorf("%w: give minute, hour, day of month, month and day of week (0-6, from Sunday)", err)
	}
	fields, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return Cron{}, errors.New(`it is a period: write every "…" in its place`)
	}
	fields.Location = time.UTC
	if fields.Next(time.Unix(0, 0)).IsZero() {
		return Cron{}, errors.New("no date meets it")
	}
	return Cron{text, fields}, nil
}

// Rule says when the slots are, in the declaration's words.
func (s *Schedule) Rule() string {
	switch {
	case s.Every > 0:
		return "every " + s.Every.String()
	case s.Zone != nil:
		return fmt.Sprintf("cron %q in %s", s.Cron.Text, s.Zone)
	}
	return fmt.Sprintf("cron %q", s.Cron.Text)
}

// namesHours reports slots that are times of day. The others follow elapsed time.
func (s *Schedule) namesHours() bool {
	const allHours = 1<<24 - 1
	return s.Every == 0 && s.Cron.fields.Hour&allHours != allHours
}

// Next returns the first slot later than after, or zero if there is none for years.
func (s *Schedule) Next(after time.Time) time.Time {
	zone := cmp.Or(s.Zone, after.Location())
	switch {
	case s.Every > 0:
		period := s.Every.Milliseconds()
		return time.UnixMilli((after.UnixMilli()/period + 1) * period).In(zone)
	case !s.namesHours():
		fields := *s.Cron.fields
		fields.Location = zone
		return fields.Next(after.Round(0).In(zone))
	}
	// On a zone's own clock, the library would drop a time that daylight saving skips, and double one that it repeats.
	for day := s.Cron.fields.Next(onDial(after.In(zone))); !day.IsZero(); day = s.Cron.fields.Next(day) {
		if slot := firstReaches(day, zone); slot.After(after) {
			return slot
		}
	}
	return time.Time{}
}

// onDial returns what t's clock shows, as a time in UTC.
func onDial(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReaches returns when a zone's clocks first show dial, or jump past it.
func firstReaches(dial time.Time, zone *time.Location) time.Time {
	const day = 24 * time.Hour
	byOffsetAt := func(t time.Time) time.Time {
		_, offset := t.In(zone).Zone()
		return dial.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	old, changed := byOffsetAt(dial.Add(-day)), byOffsetAt(dial.Add(day))
	switch {
	case onDial(old).Equal(dial):
		return old
	case onDial(changed).Equal(dial):
		return changed
	}
	jump, _ := old.ZoneBounds()
	return jump
}

// Latest returns the last slot in (after, now], or zero. A long gap costs little more than a short one.
func (s *Schedule) Latest(after, now time.Time) (latest time.Time) {
	gap := now.Sub(after)
	for back := time.Duration(0); latest.IsZero() && back < gap; {
		back += min(max(back, time.Second), gap-back)
		for slot := s.Next(now.Add(-back)); !slot.IsZero() && !slot.After(now); slot = s.Next(slot) {
			latest = slot
		}
	}
	return latest
}

// SlotID names a slot. A time of day keeps its name on a host in another zone, and so comes once.
func (s *Schedule) SlotID(slot time.Time) string {
	if s.namesHours() {
		return slot.Format("2006-01-02T15:04")
	}
	return slot.UTC().Format(time.RFC3339Nano)
}
