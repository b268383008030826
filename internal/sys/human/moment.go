package human

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// Moment is the value of a --since flag. It is the zero time if none was given.
type Moment struct{ time.Time }

// UnmarshalText is ParseMoment, from the present.
func (m *Moment) UnmarshalText(text []byte) (err error) {
	m.Time, err = ParseMoment(string(text), time.Now())
	return err
}

// ParseMoment reads a duration before now, a date with or without a time, the
// latest such time of day, or Unix milliseconds. The zone is now's, unless the text has one.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.UnixMilli(ms), nil
	}
	if d, err := spec.ParseDuration(text); err == nil {
		return now.Add(-d), nil
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 { // As in 1h30m.
		return now.Add(-d), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			t := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("cannot read %q as a time: write a duration such as 8h, a date such as 2026-09-01, or a time such as 22:00", text)
}
