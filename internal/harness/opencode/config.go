package opencode

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/sys/shellword"
)

const (
	configVariable   = "OPENCODE_CONFIG_CONTENT"
	usernameVariable = "OPENCODE_SERVER_USERNAME"
	passwordVariable = "OPENCODE_SERVER_PASSWORD"
	contextFile      = "opencode-context.md"
	// bashRules matches the tool's name without being it. Under "bash" itself,
	// rules would replace a user's plain "ask" or "deny".
	bashRules = `"bash*"`
	allowed   = `"st2 %s *": "allow"`
)

// configure returns the value of configVariable: the user's, with the context and the allowance added.
func (d *driver) configure(restored harness.Restored) (string, error) {
	d.Tidy(d.RenderedAllowance(".opencode/opencode.json", `{"permission": {"bash": {%s}}}`, allowed))
	path, err := d.WriteFile(contextFile, restored.Text())
	if err != nil {
		return "", err
	}
	config, err := extended(os.Getenv(configVariable), path, harness.Each(allowed, d.Allowed))
	if err != nil {
		return "", fmt.Errorf("cannot add the context to $%s, which must be plain JSON: %w", configVariable, err)
	}
	return config, nil
}

// extended adds an instructions file and rules for commands to a configuration.
// The other values keep their bytes, since the last rule that matches wins.
func extended(config, path string, rules []string) (string, error) {
	var keys map[string]json.RawMessage
	if strings.TrimSpace(config) != "" {
		if err := json.Unmarshal([]byte(config), &keys); err != nil {
			return "", err
		}
	}
	var files []string
	if keys == nil {
		keys = map[string]json.RawMessage{}
	} else if listed := keys["instructions"]; listed != nil {
		if err := json.Unmarshal(listed, &files); err != nil {
			return "", err
		}
	}
	if i := slices.IndexFunc(files, func(file string) bool { return filepath.Base(file) == contextFile }); i >= 0 {
		// An OpenCode agent has started st2, and what its driver added has come along.
		files = slices.Delete(files, i, i+1)
		if own, _, added := strings.Cut(string(keys["permission"]), bashRules); added {
			keys["permission"] = json.RawMessage(strings.TrimSuffix(own, ",") + "}")
		}
	}
	keys["instructions"], _ = json.Marshal(append(files, path))
	if rules != nil {
		own := strings.TrimSpace(strings.Trim(string(keys["permission"]), "{"))
		if members, isTable := strings.CutSuffix(own, "}"); isTable || own == "" {
			own = strings.TrimSpace(members)
		} else {
			own = `"*":` + own
		}
		keys["permission"] = json.RawMessage("{" + strings.TrimPrefix(own+",", ",") + bashRules + ":{" + strings.Join(rules, ",") + "}}")
	}
	merged, err := json.Marshal(keys)
	return string(merged), err
}

// shim is first on the agent's PATH. It knows this start by its context, and
// the launch itself, should a wrapper look it up, by its port.
const shim = `#!/bin/sh
case $%[1]s in *%[2]s*)
	case " $* " in *" --port %[3]s "*) ;; *) export %[4]s;; esac
esac
program=$(PATH=%[5]s command -v opencode) || { echo "opencode: not found" >&2; exit 127; }
exec "$program" "$@"
`

// shieldNested returns a PATH on which an opencode that the agent starts gets
// the user's own variables, and not this agent's context and allowance.
func (d *driver) shieldNested(port string) (string, error) {
	var own []string
	for _, name := range []string{configVariable, usernameVariable, passwordVariable} {
		own = append(own, name+"="+shellword.Quote(os.Getenv(name)))
	}
	context, _ := json.Marshal(filepath.Join(d.Dir, contextFile))
	dir := filepath.Join(d.Dir, "bin")
	rest := slices.DeleteFunc(filepath.SplitList(d.Path()), func(entry string) bool { return entry == dir })
	path, err := d.WriteFile("bin/opencode", fmt.Sprintf(shim,
		configVariable, shellword.Quote(string(context)), port, strings.Join(own, " "), shellword.Quote(strings.Join(rest, ":"))))
	if err == nil {
		err = os.Chmod(path, 0o700)
	}
	return dir + ":" + d.Path(), err
}
