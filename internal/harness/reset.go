package harness

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// farthestReset is a little more than a weekly limit.
const farthestReset = 8 * 24 * time.Hour

// The harnesses give a reset only in the words of their errors.
var resetPatterns = sync.OnceValue(func() (p struct{ wait, part, clock, stamp *regexp.Regexp }) {
	const part = `(\d+(?:\.\d+)?) ?(ms|milli\w*|s(?:ec\w*)?|m(?:in\w*)?|h(?:ours?|rs?)?|d(?:ays?)?)`
	p.part = regexp.MustCompile(`(?i)` + part)
	p.wait = regexp.MustCompile(`(?i)(?:again|retry|retrying|resets?) (?:in|after) (?:~|about )?((?:` + part + `,? ?)+)\b`)
	p.clock = regexp.MustCompile(`(?i)(?:again|resets?)(?: at| on)? (?:([a-z]{3})[a-z]* (\d\d?)(?:st|nd|rd|th)?(?:, \d{4})?(?:,| at)? )?(\d\d?)(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`)
	p.stamp = regexp.MustCompile(`limit reached\|(\d{10})\b`)
	return p
})

// resetIn finds when a limit ends in a provider's error, or returns zero.
func resetIn(text string, now time.Time) (at time.Time) {
	p := resetPatterns()
	if m := p.stamp.FindStringSubmatch(text); m != nil {
		seconds, _ := strconv.ParseInt(m[1], 10, 64)
		at = time.Unix(seconds, 0)
	} else if m := p.clock.FindStringSubmatch(text); m != nil {
		at = nextClock(m, now)
	} else if m := p.wait.FindStringSubmatch(text); m != nil {
		at = now
		for _, part := range p.part.FindAllStringSubmatch(strings.ToLower(m[1]), -1) {
			n, _ := strconv.ParseFloat(part[1], 64)
			unit := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour}[part[2][0]]
			if part[2] == "ms" || strings.HasPrefix(part[2], "milli") {
				unit = time.Millisecond
			}
			at = at.Add(time.Duration(min(n*float64(unit), float64(2*farthestReset))))
		}
	}
	if !at.After(now) || at.Sub(now) > farthestReset {
		return time.Time{}
	}
	return at
}

// nextClock reads a month, day, hour, minute, half of the day and zone, of which any but the hour and half may be empty.
func nextClock(m []string, now time.Time) time.Time {
	number := func(text string) int {
		n, _ := strconv.Atoi(text)
		return n
	}
	if zone, err := time.LoadLocation(m[6]); err == nil && m[6] != "" {
		now = now.In(zone)
	}
	hour := number(m[3]) % 12
	if strings.EqualFold(m[5], "pm") {
		hour += 12
	}
	// A time that has only just gone is no promise of tomorrow.
	const lately = time.Hour
	for days := range int(farthestReset / (24 * time.Hour)) {
		at := time.Date(now.Year(), now.Month(), now.Day()+days, hour, number(m[4]), 0, 0, now.Location())
		if at.After(now.Add(-lately)) && (m[1] == "" || strings.EqualFold(at.Format("Jan"), m[1]) && at.Day() == number(m[2])) {
			return at
		}
	}
	return time.Time{}
}
