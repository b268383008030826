package terminal

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"syscall"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

// native speaks to st2's own holders, with no process in between.
type native struct {
	scoped
	path   string
	client client.Client
}

func (native) Direct() bool { return true }

func describe(s store.Session) effects.Session {
	out := effects.Session{
		ID: spec.RuntimeID(s.ID), Status: effects.SessionStatus(s.Status), Problem: s.Problem,
		Holder:    effects.Process{Boot: s.BootID, PID: s.DaemonPID, Start: s.DaemonStart},
		Child:     effects.Process{Boot: s.BootID, PID: s.ChildPID, Start: s.ChildStart},
		CreatedAt: s.CreatedAt, Token: s.Generation, Version: s.HolderVersion, Killed: s.Killed, DisplayName: s.DisplayName, Tags: s.Tags,
	}
	out.Catalog, out.Host = launchedBy(s.Definition)
	if s.Status == store.Vanished && s.ChildPID == 0 && s.Generation != "" {
		if left := proc.Carrying(s.Mark()); len(left) > 0 {
			out.Survivor = left[0].PID
		}
	}
	switch {
	case s.ExitSignal != 0:
		out.Exit = messages.Exit{Known: true, Signal: s.ExitSignal}
	case s.ExitCode != nil:
		out.Exit = messages.Exit{Known: true, Code: *s.ExitCode}
	}
	return out
}

// launchedBy returns the catalog that launched a session. Where the record has no
// owner, the variables that st2 gives to every task tell.
func launchedBy(d store.Definition) (catalog string, host spec.Host) {
	if name, escaped, ok := strings.Cut(d.Owner, "/"); ok {
		catalog, _ = url.PathUnescape(escaped) // JSON would spoil a path that is not UTF-8.
		return catalog, spec.Host(name)
	}
	if catalog := d.ExtraEnv[spec.EnvCatalog]; strings.HasPrefix(d.ExtraEnv[spec.EnvDeclaration], catalog+"/") {
		return catalog, ""
	}
	return "", ""
}

func (n native) List() ([]effects.Session, error) {
	found, err := n.client.List()
	sessions := make([]effects.Session, len(found))
	for i, s := range found {
		sessions[i] = describe(s)
	}
	return sessions, err
}

func (n native) Get(id spec.RuntimeID) (effects.Session, bool) {
	s, err := n.client.Get(string(id))
	return describe(s), err == nil
}

func asMap(pairs spec.Pairs) map[string]string {
	m := make(map[string]string, len(pairs))
	for _, p := range pairs {
		m[p.Key] = p.Value
	}
	return m
}

func (n native) Start(l spec.Launch, unit string) (effects.Session, error) {
	s, err := n.client.Create(context.Background(), client.Options{
		ID: string(l.RuntimeID), Inherit: environ.ForTask(string(n.client.Root)),
		Definition: store.Definition{
			Program: l.Argv[0], Args: l.Argv[1:], Cwd: l.Dir, Tags: asMap(l.SessionTags()), DisplayName: l.DisplayName,
			ExtraEnv: asMap(l.Env), UnsetEnv: l.Unset, EnvFiles: l.EnvFiles, EndGroup: true, Owner: string(l.Host) + "/" + url.PathEscape(l.Catalog),
		},
		Holder: client.Holder{Path: n.path, Wrapper: n.wrapper(unit), Spawn: spawnHolder},
	})
	if errors.Is(err, store.ErrInUse) {
		err = effects.ErrTaken
	}
	return describe(s), err
}

func spawnHolder(p client.Process) error {
	_, err := proc.Spawn(proc.Command{Argv: p.Argv, Env: p.Env, Dir: "/", Stdin: p.Stdio, Stdout: p.Stdio, Stderr: p.Stdio}, nil)
	return err
}

// over turns into success the failures that show the generation to be over.
func over(err error) error {
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNotRunning) || errors.Is(err, store.ErrSuperseded) {
		return nil
	}
	return err
}

func (n native) Stop(s effects.Session) error {
	if err := over(n.client.Stop(context.Background(), string(s.ID), s.Token)); err != nil {
		// A holder that does not answer is signalled, and killed after the grace.
		if s.Holder.Start == 0 {
			return fmt.Errorf("its holder does not answer: %w", err)
		}
		return proc.ID(s.Holder).Signal(syscall.SIGTERM)
	}
	return nil
}

func (n native) Remove(s effects.Session) error {
	return over(n.client.Remove(context.Background(), string(s.ID), s.Token))
}

func (n native) Patch(id spec.RuntimeID, p spec.Presentation) error {
	change := client.Patch{Tags: patchFor(p).Tags}
	if p.Main {
		change.DisplayName = &p.Name
	}
	_, _, err := n.client.PatchMetadata(string(id), change)
	return over(err)
}

func (n native) Tail(id spec.RuntimeID) string {
	s, _ := n.client.Get(string(id))
	return strings.Join(s.LastLines, "\n")
}

func (n native) Watch(s effects.Session, exited func(messages.Exit)) {
	go func() {
		exit, _ := n.client.Watch(context.Background(), string(s.ID), s.Token) // Its only errors are the context's.
		exited(messages.Exit{Known: exit.Known, Code: exit.Code})
	}()
}
