package daemon

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
)

const (
	checkOutputBytes = 16 << 10 // Keep the tail: failures print last.
	// checkDrain bounds the wait for a daemon that has kept the check's output open.
	checkDrain = time.Second
)

// runCheck runs a job's check in a group that ends with it, and with this process.
func runCheck(ctx context.Context, l spec.Launch, check spec.Check) (ran messages.CheckRan) {
	env, err := taskEnv(l)
	if err != nil {
		return messages.CheckRan{Output: err.Error()}
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return messages.CheckRan{Output: err.Error()}
	}
	defer ours.Close()
	group, err := proc.Bind(proc.Command{Argv: []string{"sh", "-c", check.Command}, Dir: l.Dir, Env: proc.Disowned(env), Stdout: theirs, Stderr: theirs})
	if _ = theirs.Close(); err != nil {
		return messages.CheckRan{Output: err.Error()}
	}
	// Twice what is shown, so that a secret is masked before it is cut.
	tail, drained := proc.Tail{Keep: 2 * checkOutputBytes}, make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(&tail, ours)
	}()
	var how string
	select {
	case <-group.Done():
		exit := messages.Exit(group.Wait())
		ran.Passed, how = exit.Clean(), exit.String()
	case <-time.After(check.Timeout):
		how = "was stopped at its timeout of " + human.Duration(check.Timeout)
	case <-ctx.Done():
	}
	ran.Interrupted = ctx.Err() != nil
	_ = group.Close() // What outlives SIGKILL changes no verdict.
	_ = ours.SetReadDeadline(time.Now().Add(checkDrain))
	<-drained
	output := proc.SecretsIn(env).Mask(effects.PlainText(string(tail.End().Bytes)))
	ran.Output = fmt.Sprintf("%s\n[the check %s]", output[max(len(output)-checkOutputBytes, 0):], how)
	return ran
}
