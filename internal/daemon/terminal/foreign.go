package terminal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/store"
)

const (
	queryLimit = 2 * time.Second
	// The limits of pty's own run, kill and rm are 30, 3 and 7 seconds.
	runLimit, stopLimit = 35 * time.Second, 10 * time.Second
	// An ID may stay taken while an old daemon shuts down.
	oldDaemonLimit = 6 * time.Second
	runAttempts    = 4
	runPause       = 100 * time.Millisecond
)

// foreign drives any pty through its command line.
type foreign struct {
	scoped
	path, root string
}

func (foreign) Direct() bool                               { return false }
func (foreign) Get(spec.RuntimeID) (effects.Session, bool) { return effects.Session{}, false }
func (foreign) Watch(effects.Session, func(messages.Exit)) {}

func (f foreign) command(limit time.Duration, args ...string) proc.Helper {
	return proc.Helper{
		Argv: append([]string{f.path}, args...), Limit: limit,
		Env: environ.Overlay(os.Environ(), nil, []string{spec.EnvPTYRoot + "=" + f.root}),
	}
}

func (f foreign) run(limit time.Duration, args ...string) error {
	_, err := f.command(limit, args...).Run(context.Background())
	return err
}

// harmless drops an error that says one of these things.
func harmless(err error, phrases ...string) error {
	if err != nil && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(err.Error(), p) }) {
		return nil
	}
	return err
}

// listing is a row of `pty list --json`.
type listing struct {
	Name        spec.RuntimeID        `json:"name"`
	Status      effects.SessionStatus `json:"status"`
	PID         int                   `json:"pid"`
	CreatedAt   string                `json:"createdAt"`
	ExitCode    *int                  `json:"exitCode"`
	DisplayName string                `json:"displayName"`
	Tags        map[string]string     `json:"tags"`
}

func (f foreign) List() ([]effects.Session, error) {
	result, err := f.command(queryLimit, "list", "--json").RunWholeStdout(context.Background())
	if err != nil {
		return nil, err
	}
	var rows []listing
	if err := json.Unmarshal(result.Stdout.Bytes, &rows); err != nil {
		return nil, fmt.Errorf("`pty list --json` printed no list of sessions: %w", err)
	}
	sessions := make([]effects.Session, len(rows))
	for i, r := range rows {
		sessions[i] = effects.Session{
			ID: r.Name, Status: r.Status, Holder: effects.Process{PID: r.PID},
			CreatedAt: r.CreatedAt, DisplayName: r.DisplayName, Tags: r.Tags,
		}
		if record, err := store.Root(f.root).Read(string(r.Name)); err == nil { // The listing does not say whose it is.
			sessions[i].Catalog, sessions[i].Host = launchedBy(record.Definition)
			if record.CreatedAt == r.CreatedAt {
				sessions[i].Token = record.Generation
			}
		}
		if r.ExitCode != nil {
			sessions[i].Exit = messages.Exit{Known: true, Code: *r.ExitCode}
		}
	}
	return sessions, nil
}

func runArgs(l spec.Launch) []string {
	args := []string{"run", "-d", "--force", "--id", string(l.RuntimeID), "--no-display-name"}
	if l.DisplayName != "" {
		args = append(args[:len(args)-1], "--name", l.DisplayName)
	}
	args = append(args, "--cwd", l.Dir)
	for _, tag := range l.SessionTags().Strings() {
		args = append(args, "--tag", tag)
	}
	for _, name := range l.Unset {
		args = append(args, "--unset-env", name)
	}
	for _, entry := range l.Env.Strings() {
		args = append(args, "--env", entry)
	}
	return append(append(args, "--"), l.Argv...)
}

// Start cannot name the generation that it makes: pty run does not say.
func (f foreign) Start(l spec.Launch, unit string) (effects.Session, error) {
	run := f.command(runLimit, runArgs(l)...)
	// Secrets are inherited and not passed with --env, which pty would store.
	env, err := proc.TaskEnv(environ.ForTask(f.root), l.Unset, l.EnvFiles, l.Env.Strings())
	if err != nil {
		return effects.Session{}, err
	}
	run.Wrapper, run.Env = f.wrapper(unit), env
	for attempt := 1; ; attempt++ {
		_, err = run.Run(context.Background())
		if err == nil || !strings.Contains(err.Error(), "already in use") {
			return effects.Session{ID: l.RuntimeID, Status: effects.SessionRunning}, err
		}
		if attempt == runAttempts {
			return effects.Session{}, errors.Join(effects.ErrTaken, err)
		}
		// rm refuses a running session, so this can only free a dead one's name.
		_ = f.run(stopLimit, "rm", string(l.RuntimeID))
		time.Sleep(time.Duration(attempt) * runPause)
	}
}

func (f foreign) Stop(s effects.Session) error {
	return harmless(f.run(stopLimit, "kill", string(s.ID)), "is not running", "not found")
}

func (f foreign) Remove(s effects.Session) error {
	// A daemon that is still shutting down could delete its successor's files.
	if daemon, err := proc.Identify(s.Holder.PID); s.Holder.PID > 0 && err == nil {
		gone := make(chan struct{})
		if daemon.Watch(func() { close(gone) }) == nil {
			select {
			case <-gone:
			case <-time.After(oldDaemonLimit):
			}
		}
	}
	return harmless(f.run(stopLimit, "rm", string(s.ID)), "not found")
}

func (f foreign) Patch(id spec.RuntimeID, p spec.Presentation) error {
	command := f.command(queryLimit, "metadata", "patch", "--id", string(id))
	command.Stdin, _ = json.Marshal(patchFor(p)) // Plain data always encodes.
	_, err := command.Run(context.Background())
	return err
}

func (f foreign) Tail(id spec.RuntimeID) string {
	result, _ := f.command(queryLimit, "peek", "--plain", string(id)).Run(context.Background())
	return string(result.Stdout.Bytes)
}

// Answering asks a foreign pty which generation each live holder says it is.
func (p Program) Answering(root string) (map[spec.RuntimeID]messages.Generation, error) {
	result, err := foreign{path: p.Path, root: root}.command(2*queryLimit, "stats", "--json").RunWholeStdout(context.Background())
	if err != nil || bytes.HasPrefix(result.Stdout.Bytes, []byte("No running sessions.")) {
		return nil, err
	}
	var rows []struct {
		Name      spec.RuntimeID `json:"name"`
		CreatedAt string         `json:"createdAt"`
		Daemon    struct {
			PID int `json:"pid"`
		} `json:"daemon"`
	}
	err = json.Unmarshal(result.Stdout.Bytes, &rows)
	generations := map[spec.RuntimeID]messages.Generation{}
	for _, r := range rows {
		if r.Daemon.PID != 0 {
			generations[r.Name] = messages.Generation{Task: r.Name, Kind: spec.PTY, PID: r.Daemon.PID, CreatedAt: r.CreatedAt}
		}
	}
	return generations, err
}
