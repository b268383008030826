package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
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
	words := strings.Fields(text)
	if len(words) == 5 {
		words[4] = sundayFirst(words[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(words, " "))
	if err != nil {
		return Cron{}, fmt.Errorf("%w: give minute, hour, day of month, month and day of week (0-7, where Sunday is both)", err)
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

// sundayFirst rewrites the days of a week that ends on Sunday, as in 7 or fri-sun. The library knows it only as 0.
func sundayFirst(days string) string {
	toSunday := regexp.MustCompile(`^(?:7|(\w+)-(7|sun)(?:/([1-9]))?)$`)
	numbers := strings.NewReplacer("sun", "0", "mon", "1", "tue", "2", "wed", "3", "thu", "4", "fri", "5", "sat", "6")
	items := strings.Split(days, ",")
	for i, item := range items {
		m := toSunday.FindStringSubmatch(strings.ToLower(item))
		if m == nil {
			continue
		}
		first, err := strconv.Atoi(numbers.Replace(cmp.Or(m[1], "7")))
		step, _ := strconv.Atoi(cmp.Or(m[3], "1"))
		if err != nil || first > 7 || m[2] == "sun" && first == 0 {
			continue
		}
		var each []string
		for day := first; day <= 7; day += step {
			each = append(each, strconv.Itoa(day%7))
		}
		items[i] = strings.Join(each, ",")
	}
	return strings.Join(items, ",")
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
