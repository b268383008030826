package spec

import (
	"strings"
	"time"
)

// FormatDuration writes d whole, without its empty units: 10m, 1m30s, 2h.
func FormatDuration(d time.Duration) string {
	text := d.String()
	if d >= time.Minute && d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d >= time.Hour && d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
