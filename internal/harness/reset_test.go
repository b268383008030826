package harness

import (
	"testing"
	"time"
)

var evening = time.Date(2026, 12, 30, 22, 30, 0, 0, time.UTC)

var resets = map[string]time.Duration{
	"You've hit your limit · resets 3am (Europe/Berlin)":                3*time.Hour + 30*time.Minute,
	"5-hour limit reached ∙ resets 11:15pm":                             45 * time.Minute,
	"Weekly limit reached · resets Jan 2, 1pm (UTC)":                    62*time.Hour + 30*time.Minute,
	"You've hit your usage limit. Try again at Jan 1st, 2027 12:05 AM.": 25*time.Hour + 35*time.Minute,
	"Claude AI usage limit reached|1798673400":                          time.Hour,
	"Rate limit reached. Please try again in 1m20.5s.":                  80500 * time.Millisecond,
	"Please try again in 250ms.":                                        250 * time.Millisecond,
	"Try again in ~42 min.":                                             42 * time.Minute,
	"try again in 2 days 3 hours":                                       51 * time.Hour,
	"resets 10pm":                                                       0,
	"try again in 400 days":                                             0,
	"429 Too Many Requests":                                             0,
}

func TestResetIn(t *testing.T) {
	for text, want := range resets {
		if at := resetIn(text, evening); at.IsZero() != (want == 0) || want > 0 && at.Sub(evening) != want {
			t.Errorf("%q gives %v, want %v later", text, at, want)
		}
	}
}

func FuzzResetIn(f *testing.F) {
	for text := range resets {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at := resetIn(text, evening); !at.IsZero() && (!at.After(evening) || at.Sub(evening) > farthestReset) {
			t.Errorf("got %v", at)
		}
	})
}
