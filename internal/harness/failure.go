package harness

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Failure is why a turn did not get its answer.
type Failure struct {
	Kind FailureKind
	// Cause is the harness's own account.
	Cause string
	// Until is when a limit ends, if that is known.
	Until time.Time
}

// outage matches what the harnesses say of an overloaded provider or a lost network.
var outage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)overloaded|high demand|at capacity|server_error|service unavailable|connection (error|failed|refused|reset|closed)|` +
		`(unable to|cannot|failed to) connect|fetch failed|network error|timed out|error sending request|stream disconnected|socket hang up|` +
		`\bE(CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH|HOSTUNREACH)\b`)
})

// classified reads the cause for an outage and a reset time, and masks it.
func (f Failure) classified(now time.Time) Failure {
	if f.Kind == TurnFailed && outage().MatchString(f.Cause) {
		f.Kind = RateLimited
	}
	if f.Kind == RateLimited && f.Until.IsZero() {
		f.Until = resetIn(f.Cause, now)
	}
	f.Cause = Masked(f.Cause)
	return f
}

// FailureKind says what would cure a Failure.
type FailureKind messages.FaultKind

// The first two hold mail, since a turn spent on it would fail too. RateLimited
// is whatever passes by itself, and so also an outage.
const (
	LoggedOut   = FailureKind(messages.LoggedOutKind)
	RateLimited = FailureKind(messages.RateLimitedKind)
	TurnFailed  = FailureKind(messages.TurnFailedKind)
)

// KindOfStatus classifies a provider's HTTP status, which may be 0.
func KindOfStatus(status int) FailureKind {
	switch status {
	case 401, 402, 403:
		return LoggedOut
	case 408, 429, 500, 502, 503, 504, 529:
		return RateLimited
	}
	return TurnFailed
}

func (k FailureKind) hold() messages.HoldReason {
	switch k {
	case LoggedOut:
		return messages.HoldLoggedOut
	case RateLimited:
		return messages.HoldRateLimited
	}
	return ""
}

func (k FailureKind) state() bus.HarnessState {
	switch k {
	case LoggedOut:
		return bus.HarnessLoggedOut
	case RateLimited:
		return bus.HarnessRateLimited
	}
	return bus.HarnessFailed
}

func (k FailureKind) fault() messages.FaultKind { return messages.FaultKind(k) }

func (s *Session) raise(kind messages.FaultKind, cause string) {
	const maxCause = 4000
	fault := faults.Subject(s.Scope, s.Agent, s.Task).Fault(kind,
		fmt.Sprintf("%s (%s)", s.Agent, s.Harness), fmt.Sprintf("%.*s", maxCause, Masked(cause)))
	s.Logf("%s: %s", kind, fault.Cause)
	if err := faults.Report(s.Scope, fault); err != nil {
		s.Logf("cannot report that: %v", err)
	}
}

func (s *Session) resolve(kinds ...messages.FaultKind) {
	for _, kind := range kinds {
		if err := faults.Resolve(s.Scope, faults.Subject(s.Scope, s.Agent, s.Task).Key(kind)); err != nil {
			s.Logf("cannot end the fault %s: %v", kind, err)
		}
	}
}

// Masked hides the environment's credentials. A provider may quote the key
// that it rejects, and its words go into the shared catalog.
func Masked(text string) string {
	const shortestSecret = 8
	text = proc.SecretsIn(os.Environ()).Mask(text)
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		inName := func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }
		if len(value) >= shortestSecret && slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, inName) {
			text = strings.ReplaceAll(text, value, "***")
		}
	}
	return text
}
