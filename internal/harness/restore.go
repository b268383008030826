package harness

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const defaultStaleAfter = 24 * time.Hour

// Restored is what a starting agent is told about its own past.
type Restored struct {
	// Context is the whole saved context in its wrapper. It is empty on a cold
	// start and after a failure.
	Context string
	// Instructions is the ritual, and why there is no Context if one was expected.
	Instructions string
	// Err tells a failed restore from a cold start.
	Err error
}

// Text is all of it, for the model.
func (r Restored) Text() string {
	if r.Context == "" {
		return r.Instructions
	}
	return r.Context + "\n\n" + r.Instructions
}

// Restore reads the context in box, unless finding the box failed with err.
func Restore(d *directory.Directory, agent spec.AgentID, introduction string, box bus.Box, err error) Restored {
	opening := ritual + introduction + heldJob(d, agent)
	var text []byte
	var written time.Time
	if err == nil {
		text, written, err = box.Context()
	}
	switch {
	case err != nil:
		return Restored{Err: err, Instructions: fmt.Sprintf("%s\n\nRestoring your saved context FAILED (%v). This is not a cold start. "+
			"Try `st2 context read`, and do not overwrite the context before you have read it.", opening, err)}
	case len(bytes.TrimSpace(text)) == 0:
		return Restored{Instructions: opening}
	case time.Since(written) >= staleAfter():
		return Restored{Instructions: fmt.Sprintf("%s\n\nThis is a cold start: your saved context dates from %s and was not restored. "+
			"`st2 context read` prints it.", opening, written.UTC().Format(time.RFC3339))}
	}
	return Restored{Instructions: opening, Context: fmt.Sprintf("<context source=\"st2/context/now.md\" agent=%q>\n%s\n</context>",
		agent, bytes.TrimSuffix(text, []byte("\n")))}
}

func staleAfter() time.Duration {
	if seconds, err := strconv.ParseUint(os.Getenv("ST_REHYDRATE_STALE_S"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	return defaultStaleAfter
}

// Report raises the fault of a failed restore, or ends it. The model is told
// either way, so a failure to report blocks nothing.
func (r Restored) Report(scope scope.Scope, agent spec.AgentID, task spec.RuntimeID) {
	subject := faults.Subject(scope, agent, task)
	if r.Err == nil {
		_ = faults.Resolve(scope, subject.Key(messages.RestoreFailedKind))
		return
	}
	_ = faults.Report(scope, subject.Fault(messages.RestoreFailedKind, string(agent)+" started without its saved context", r.Err.Error()))
}
