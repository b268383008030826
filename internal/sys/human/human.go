// Package human writes times and counts as people read them, and reads times as people write them.
package human

import (
	"fmt"
	"time"
)

const day = 24 * time.Hour

// Time writes t in the zone of now, with its date unless that is today's. ParseMoment reads it back.
func Time(t, now time.Time) string {
	t = t.In(now.Location())
	if t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// Duration writes d in its largest unit, rounded down: 45s, 3m, 30h, 4d.
func Duration(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

// Ago writes how long before now t was: 3m ago.
func Ago(t, now time.Time) string { return Duration(now.Sub(t)) + " ago" }

// Count writes "1 task" or "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
