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
	LoggedOut   FailureKind = "logged-out"
	RateLimited FailureKind = "rate-limited"
	TurnFailed  FailureKind = "turn-failed"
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

func (k FailureKind) fault() condition {
	return condition{messages.ProviderFault, messages.FaultKind(k)}
}

// condition is a fault's key, short of whose it is.
type condition struct {
	class messages.FaultClass
	kind  messages.FaultKind
}

var (
	driverFailed    = condition{messages.HarnessFault, "driver-failed"}
	notReady        = condition{messages.HarnessFault, "not-ready"}
	hooksUnverified = condition{messages.HookFault, "hooks-unverified"}
)

func (s *Session) key(c condition) messages.FaultKey {
	return messages.FaultKey{Agent: s.Agent, Task: s.Task, Class: c.class, Kind: c.kind}
}

func (s *Session) raise(c condition, cause string) {
	const maxCause = 4000
	fault := messages.Fault{
		FaultKey: s.key(c), Summary: fmt.Sprintf("%s: %s (%s)", c.kind, s.Agent, s.Harness),
		Cause: fmt.Sprintf("%.*s", maxCause, Masked(cause)),
	}
	st2 := []string{"st2", "--catalog", s.Scope.Catalog}
	switch {
	case c.class == messages.ProviderFault:
		fault.Recovery = append(st2, "nudge", "--id", string(s.Agent), "--host", string(s.Scope.Host))
	case c == notReady:
		fault.Recovery = append(st2, "pty", "attach", string(s.Task))
	case c == hooksUnverified:
		fault.Recovery = []string{"st2", "hooks", "install"}
	}
	s.Logf("%s: %s", c.kind, fault.Cause)
	if err := faults.Report(s.Scope, fault); err != nil {
		s.Logf("cannot report that: %v", err)
	}
}

func (s *Session) resolve(conditions ...condition) {
	for _, c := range conditions {
		if err := faults.Resolve(s.Scope, s.key(c)); err != nil {
			s.Logf("cannot end the fault %s: %v", c.kind, err)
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
