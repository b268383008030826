package harness

import (
	"fmt"
	"os"
	"slices"
	"strings"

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
}

// FailureKind says what would cure a Failure.
type FailureKind messages.FaultKind

// The first two hold mail, since a turn spent on it would fail too.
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
	case 429:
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
