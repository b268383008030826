package human

import (
	"testing"
	"time"
)

var (
	zone = time.FixedZone("east", 2*60*60)
	now  = time.Date(2026, 9, 2, 7, 30, 0, 0, zone)
)

func TestParseMoment(t *testing.T) {
	for text, want := range map[string]time.Time{
		"8h":                   now.Add(-8 * time.Hour),
		"2d":                   now.Add(-2 * day),
		"1h30m":                now.Add(-90 * time.Minute),
		"2026-09-01":           time.Date(2026, 9, 1, 0, 0, 0, 0, zone),
		"2026-09-01 22:15":     time.Date(2026, 9, 1, 22, 15, 0, 0, zone),
		"2026-09-01T22:15:00Z": time.Date(2026, 9, 1, 22, 15, 0, 0, time.UTC),
		"07:00":                time.Date(2026, 9, 2, 7, 0, 0, 0, zone),
		"22:00":                time.Date(2026, 9, 1, 22, 0, 0, 0, zone),
		"1790000000000":        time.UnixMilli(1790000000000),
	} {
		if got, err := ParseMoment(text, now); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "soon", "-8h", "2026-13-01", "25:00"} {
		if got, err := ParseMoment(text, now); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func FuzzWhatIsPrintedCanBeTypedBack(f *testing.F) {
	for _, seconds := range []uint32{0, 59, 7*3600 + 1800, 7*3600 + 1801, 400 * 86400} {
		f.Add(seconds)
	}
	f.Fuzz(func(t *testing.T, seconds uint32) {
		then := now.Add(-time.Duration(seconds) * time.Second).UTC()
		if got, err := ParseMoment(Time(then, now), now); err != nil || !got.Equal(then) {
			t.Errorf("%s was read as %v, %v", Time(then, now), got, err)
		}
	})
}
