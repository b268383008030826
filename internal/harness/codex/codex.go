// Package codex drives Codex. It runs Codex's app server beside the terminal
// client and is the server's second client, so mail never touches the draft.
package codex

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/st2/st2/internal/harness"
)

type driver struct {
	*harness.Session
	socket string
	// terms is a digest of the declared permissions.
	terms string
	// prompted is set if the client starts a turn by itself.
	prompted bool

	mu sync.Mutex
	// to is where mail goes now. Only Watch changes it.
	to target
	// awaited is the client ID of the last notice sent.
	awaited string
	// hooked is set once the session-start hook has run, or been reported
	// missing. offered is the digest of a context that the model has yet to answer.
	hooked  bool
	offered string
}

// target is the conversation on the screen.
type target struct {
	client *client
	thread threadID
	// running is set during a turn, and turn once its ID is known.
	running bool
	turn    turnID
	// blank is set before the first turn, when Codex cannot list the thread.
	blank bool
}

// New returns the Codex driver.
func New(s *harness.Session) harness.Driver {
	return &driver{Session: s, socket: filepath.Join(s.ShortDir, "codex.sock")}
}

func (d *driver) Launch(ctx context.Context, start harness.Start) (harness.Command, error) {
	if start.Has("--remote") {
		return harness.Command{}, errors.New("cannot launch Codex with --remote: st2 runs the server")
	}
	line := parseCommandLine(start.Argv)
	d.terms, d.prompted = fingerprint(fmt.Sprintf("%q", line.permissions))[:12], start.Prompt != ""
	thread, terms, _ := strings.Cut(start.Resume, " ")
	if thread != "" && terms != d.terms {
		return harness.Command{}, errors.New("the declared permissions have changed, and a resumed thread would keep the old ones")
	}
	if err := admit(ctx, line.program, filepath.Join(d.Scope.State, "codex-admitted")); err != nil {
		return harness.Command{}, err
	}
	if err := d.serve(ctx, line); err != nil {
		return harness.Command{}, err
	}
	remote := []string{"--remote", "unix://" + d.socket}
	argv := slices.Concat(line.program, remote, line.fresh)
	switch {
	case thread != "":
		argv = slices.Concat(line.program, []string{"resume"}, remote, line.resumed, []string{"--", thread, start.Prompt})
	case d.prompted:
		argv = append(argv, "--", start.Prompt)
	}
	return harness.Command{Argv: argv}, nil
}

func (d *driver) aimed() target {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.to
}

func (d *driver) aim(to target) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.to = to
}
