package spec

import (
	"testing"
	"time"
)

func TestFormatDuration(t *testing.T) {
	for _, text := range []string{"0s", "500ms", "10s", "10m", "1m30s", "1h10m", "20h"} {
		if d, _ := time.ParseDuration(text); FormatDuration(d) != text {
			t.Errorf("%s is written as %s", text, FormatDuration(d))
		}
	}
}
