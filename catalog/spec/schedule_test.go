package spec

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func cronIn(t *testing.T, text, zone string) *Schedule {
	t.Helper()
	c, err := ParseCron(text)
	if err != nil {
		t.Fatal(err)
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Skip("needs the time zone database:", err)
	}
	return &Schedule{Cron: c, Zone: location}
}

func TestDaylightSavingNeitherDoublesNorLosesASlot(t *testing.T) {
	for _, c := range []struct{ cron, zone, from, want string }{
		{"30 2 * * *", "Europe/Berlin", "2030-03-29T12:00:00Z", "30 02:30+01, 31 03:00+02, 01 02:30+02"},
		{"30 2 * * *", "Europe/Berlin", "2030-10-25T12:00:00Z", "26 02:30+02, 27 02:30+02, 28 02:30+01"},
		{"30 2 * * *", "Europe/Berlin", "2030-10-27T01:10:00Z", "28 02:30+01"},
		{"30 1 * * *", "America/New_York", "2030-11-02T12:00:00Z", "03 01:30-04, 04 01:30-05"},
		{"30 * * * *", "Europe/Berlin", "2030-10-27T00:00:00Z", "27 02:30+02, 27 02:30+01, 27 03:30+01"},
		{"30 * * * *", "Europe/Berlin", "2030-03-31T00:00:00Z", "31 01:30+01, 31 03:30+02"},
		{"@daily", "America/Sao_Paulo", "2018-11-03T12:00:00Z", "04 01:00-02, 05 00:00-02"},
		{"0 9 * * 7", "UTC", "2030-01-03T12:00:00Z", "06 09:00+00, 13 09:00+00"},
		{"0 9 * * 2,Sat-Sun", "UTC", "2030-01-03T12:00:00Z", "05 09:00+00, 06 09:00+00, 08 09:00+00, 12 09:00+00"},
		{"0 9 * * 1-7/3", "UTC", "2030-01-03T12:00:00Z", "06 09:00+00, 07 09:00+00, 10 09:00+00"},
		{"0 9 * * 1-5", "Asia/Tokyo", "2030-01-03T12:00:00Z", "04 09:00+09, 07 09:00+09"},
	} {
		s := cronIn(t, c.cron, c.zone)
		slot, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range strings.SplitSeq(c.want, ",") {
			slot = s.Next(slot)
			got = append(got, slot.Format("02 15:04-07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s in %s from %s: got %q, want %s", c.cron, c.zone, c.from, got, c.want)
		}
	}
}

func TestLatestIsTheLastThatNextGives(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, s := range []*Schedule{{Every: 7 * time.Hour}, cronIn(t, "*/20 1-3 * * 0", "Europe/Berlin"), cronIn(t, "15 * 1 * *", "Australia/Lord_Howe")} {
		for range 200 {
			after := time.Unix(1_900_000_000+r.Int64N(4e7), r.Int64N(1e9)).UTC()
			now := after.Add(time.Duration(r.Int64N(int64(time.Hour) << r.IntN(11))))
			var want time.Time
			for slot := s.Next(after); !slot.After(now); slot = s.Next(slot) {
				want = slot
			}
			if got := s.Latest(after, now); !got.Equal(want) {
				t.Fatalf("%s in (%s, %s]: got %s, want %s", s.Rule(), after, now, got, want)
			}
		}
	}
	now := time.Unix(1_900_000_000, 0)
	if got := (&Schedule{Every: time.Second}).Latest(time.Unix(0, 0), now); !got.Equal(now) {
		t.Errorf("after sixty years: got %s", got)
	}
}

func FuzzACronThatParsesMovesOn(f *testing.F) {
	for _, seed := range []string{"0 9 * * 1-5", "TZ=x", "@every 1h", "0 0 31 2 *", ", * * * *", "* , * * *", "* * * , *", "*/0 * * * *", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		now := time.Unix(1_900_000_000, 0).UTC()
		if c, err := ParseCron(text); err == nil && !(&Schedule{Cron: c}).Next(now).After(now) {
			t.Errorf("%q has no next slot", text)
		}
	})
}
