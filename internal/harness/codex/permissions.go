package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/st2/st2/internal/harness"
)

const (
	rulesFolder = ".codex/rules"
	rule        = `prefix_rule(pattern = ["st2", [%s]], decision = "allow")`
)

// allowBus keeps a rule in the workspace until ctx ends. Codex reads rules only
// from there and from its home, where they would hold for all of the user's work.
func (d *driver) allowBus(ctx context.Context, folder string) error {
	d.Tidy(d.RenderedAllowance(rulesFolder+"/st2.rules", rule, `"%s"`))
	name := fmt.Sprintf("%s/st2-%.12s.rules", rulesFolder, fingerprint(d.Dir))
	root, err := os.OpenRoot(folder) // A link must not lead the rule out of the workspace.
	if err != nil {
		return err
	}
	remove := func() error {
		if root.Remove(name) == nil && root.Remove(rulesFolder) == nil {
			_ = root.Remove(filepath.Dir(rulesFolder))
		}
		return root.Close()
	}
	if d.Allowed == nil {
		return remove() // A driver that was killed has left it.
	}
	d.Go(func() error {
		<-ctx.Done()
		return remove()
	})
	if err = harness.Exclude(folder, rulesFolder+"/st2-*.rules"); err == nil {
		err = root.MkdirAll(rulesFolder, 0o700)
	}
	if err == nil {
		err = root.WriteFile(name, fmt.Appendf(nil, rule+"\n", strings.Join(harness.Each("%q", d.Allowed), ", ")), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot give Codex the rule for allow-bus in %s: %w", folder, err)
	}
	return nil
}

// terms are digests of the permissions that a thread began with, and keeps.
type terms struct {
	declared string
	// configured is empty for a thread of st2's first release.
	configured string
}

func (t terms) String() string { return t.declared + " " + t.configured }

// parseResume reads what the watcher remembered.
func parseResume(remembered string) (thread string, t terms) {
	thread, rest, _ := strings.Cut(remembered, " ")
	t.declared, t.configured, _ = strings.Cut(rest, " ")
	return thread, t
}

var errNewTerms = errors.New("the permissions have changed, and a resumed thread would keep the old ones")

// configuredTerms digests the permissions in all the settings that hold in folder.
func configuredTerms(ctx context.Context, c *client, folder string) (string, error) {
	var page configPage
	if err := c.call(ctx, configRead, configQuery{folder}, &page); err != nil {
		return "", err
	}
	permissions := map[string]any{}
	for key, value := range page.Config {
		if value != nil && setsPermissions("-c", key) {
			permissions[key] = withoutDefaults(value)
		}
	}
	// Granting trust, as a first start does, tightens nothing.
	projects, _ := page.Config["projects"].(map[string]any)
	for dir, project := range projects {
		if p, _ := project.(map[string]any); p["trust_level"] == "untrusted" && strings.HasPrefix(folder+"/", dir+"/") {
			permissions[dir] = "untrusted"
		}
	}
	text, err := json.Marshal(permissions)
	return fingerprint(string(text))[:12], err
}

// withoutDefaults drops the unset keys, to which an upgrade of Codex may add.
func withoutDefaults(value any) any {
	if table, ok := value.(map[string]any); ok {
		for key, inner := range table {
			if withoutDefaults(inner) == nil {
				delete(table, key)
			}
		}
	}
	return value
}
