package fact

import (
	"fmt"
	"time"
)

// Schedule is an agent's one schedule. A period of one minute is written as cron.
type Schedule struct {
	Every time.Duration
	Skip  bool
}

func (s Schedule) kdl() string {
	when, catchUp := fmt.Sprintf(`every "%dms"`, s.Every.Milliseconds()), "latest"
	switch s.Every {
	case 0:
		return ""
	case time.Minute:
		when = `cron "* * * * *"`
	}
	if s.Skip {
		catchUp = "skip"
	}
	return fmt.Sprintf("  schedule \"tick\" { %s; catch-up %q; ding \"It is time.\"; }\n", when, catchUp)
}
