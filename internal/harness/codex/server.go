package codex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/shellword"
)

const (
	serverStartLimit = 2 * time.Minute
	dialEvery        = 20 * time.Millisecond
	trustFile        = "codex-hook-trust"
)

// serve starts an app server that runs st2's hooks, and keeps it until ctx ends.
//
// Codex trusts a hook by a hash that only a running server can tell, and takes
// that trust only at its start. So the first launch starts it twice, and later
// ones confirm the answer that they kept.
func (d *driver) serve(ctx context.Context, line commandLine) error {
	kept, _ := os.ReadFile(filepath.Join(d.Dir, trustFile))
	trust := string(kept)
	if !strings.HasSuffix(trust, "}") {
		trust = "hooks.state={}"
	}
	for range 2 {
		server, c, err := d.startServer(ctx, line, trust)
		if err != nil {
			return err
		}
		needed, err := d.neededTrust(ctx, c, line.folder)
		if err == nil && needed == trust {
			d.aim(target{client: c})
			return nil
		}
		c.close()
		server.Stop()
		if err != nil {
			return err
		}
		trust = needed
		if _, err := d.WriteFile(trustFile, trust); err != nil {
			d.Logf("%v", err)
		}
	}
	return errors.New("cannot trust st2's hooks: Codex lists them differently at each start")
}

func (d *driver) hookCommand(name hooks.Name) string {
	return shellword.Quote(filepath.Join(d.HookSet, name.File()))
}

func (d *driver) startServer(ctx context.Context, line commandLine, trust string) (*harness.Side, *client, error) {
	// Without a limit of 0, Codex cuts the context at about 10 KB.
	const register = `hooks.%s=[{hooks=[{type="command",command=%s%s}]}]`
	// A login shell would replace the task's PATH, and with it lose st2.
	own := []string{"app-server", "--listen", "unix://" + d.socket, "-c", "allow_login_shell=false"}
	argv := slices.Concat(line.program, own, line.server, []string{
		"-c", fmt.Sprintf(register, "SessionStart", quote(d.hookCommand(hooks.CodexSessionStart)), ",additionalContextLimit=0"),
		"-c", fmt.Sprintf(register, "PreCompact", quote(d.hookCommand(hooks.CodexPreCompact)), ""),
		"-c", trust,
	})
	_ = fsys.Discard(fsys.OS{}, d.socket)
	server, err := d.Side(ctx, "app-server", argv)
	if err != nil {
		return nil, nil, err
	}
	for deadline := time.Now().Add(serverStartLimit); ; {
		c, err := dial(ctx, d.socket)
		if err == nil {
			return server, c, nil
		}
		if time.Now().After(deadline) {
			return nil, nil, fmt.Errorf("cannot reach Codex's app server: %w", err)
		}
		select {
		case <-server.Done():
			return nil, nil, server.Err()
		case <-time.After(dialEvery):
		}
	}
}

// neededTrust returns the setting that trusts the verified hooks and no others.
// A copy of one that the workspace registers is turned off, or it would run twice.
func (d *driver) neededTrust(ctx context.Context, c *client, folder string) (string, error) {
	var page hooksPage
	if err := c.call(ctx, hooksList, hooksQuery{[]string{folder}}, &page); err != nil {
		return "", err
	}
	var states []string
	restores := false
	for _, entry := range page.Data {
		for _, hook := range entry.Hooks {
			if name := d.verified(hook.Command); name != "" {
				ours := hook.Source == "sessionFlags"
				states = append(states, fmt.Sprintf("%s={trusted_hash=%s,enabled=%t}", quote(hook.Key), quote(hook.Hash), ours))
				restores = restores || ours && name == hooks.CodexSessionStart
			}
		}
	}
	if !restores {
		return "", errors.New("cannot restore the context: Codex does not load st2's session-start hook. " +
			"Its settings may turn hooks off (features.hooks) or allow only managed ones")
	}
	slices.Sort(states)
	return "hooks.state={" + strings.Join(slices.Compact(states), ",") + "}", nil
}

// verified names the hook if command runs one of this binary's and nothing else.
func (d *driver) verified(command string) hooks.Name {
	for _, name := range []hooks.Name{hooks.CodexSessionStart, hooks.CodexPreCompact, hooks.CodexStop} {
		path := filepath.Join(d.HookSet, name.File())
		if slices.Contains([]string{d.hookCommand(name), path, `"` + path + `"`, "'" + path + "'"}, command) {
			return name
		}
	}
	return ""
}
