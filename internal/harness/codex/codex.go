// Package codex drives Codex. It runs Codex's app server beside the terminal
// client and is the server's second client, so mail never touches the draft.
package codex

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/st2/st2/internal/harness"
)

type driver struct {
	*harness.Session
	socket string
	terms  terms
	// deaf is set while there is no connection to the server.
	deaf atomic.Bool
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
	d.terms.declared, d.prompted = fingerprint(fmt.Sprintf("%q", line.permissions))[:12], start.Prompt != ""
	thread, began := parseResume(start.Resume)
	if thread != "" && began.declared != d.terms.declared {
		return harness.Command{}, errNewTerms
	}
	profile, err := profileSettings(line.profile)
	if err != nil {
		return harness.Command{}, err
	}
	line.server = append(profile, line.server...)
	if err := d.allowBus(ctx, line.folder); err != nil {
		return harness.Command{}, err
	}
	if err := admit(ctx, line.program, filepath.Join(d.Scope.State, "codex-admitted")); err != nil {
		return harness.Command{}, err
	}
	if err := d.serve(ctx, line); err != nil {
		return harness.Command{}, err
	}
	if d.terms.configured, err = configuredTerms(ctx, d.aimed().client, line.folder); err != nil {
		return harness.Command{}, err
	}
	if began.configured != "" && began != d.terms {
		return harness.Command{}, errNewTerms
	}
	remote := []string{"--remote", "unix://" + d.socket}
	argv := slices.Concat(line.program, remote, line.fresh)
	switch {
	case thread != "":
		argv = slices.Concat(line.program, []string{"resume"}, remote, line.resumed, []string{"--", thread})
		if d.prompted {
			argv = append(argv, start.Prompt)
		}
	case d.prompted:
		argv = append(argv, "--", start.Prompt)
	}
	return harness.Command{Argv: argv}, nil
}

func (d *driver) Hears() bool { return !d.deaf.Load() }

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
