package drivers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// Trust is how a harness records the folders that it trusts.
type Trust struct {
	// File lies in the folder that the first of Homes names, else in Folder under $HOME.
	Folder, File string
	// Grant returns the settings with dir trusted, or nil if it is already.
	Grant func(settings []byte, dir string) ([]byte, error)
	// Spares, if set, reports a folder about which it does not ask anyway.
	Spares func(settings []byte, dir string) bool
}

var byteOrderMark = []byte("\ufeff")

func grantClaude(settings []byte, dir string) ([]byte, error) {
	return setTrue(bytes.TrimPrefix(settings, byteOrderMark), "projects", dir, "hasTrustDialogAccepted")
}

// setTrue returns a JSON object with true at the path of keys, or nil if it
// has that already. Other values keep their text.
func setTrue(value []byte, keys ...string) ([]byte, error) {
	if len(keys) == 0 {
		if string(value) == "true" {
			return nil, nil
		}
		return []byte("true"), nil
	}
	var object map[string]json.RawMessage
	if len(bytes.TrimSpace(value)) > 0 {
		if err := json.Unmarshal(value, &object); err != nil {
			return nil, err
		}
	}
	changed, err := setTrue(object[keys[0]], keys[1:]...)
	if changed == nil {
		return nil, err
	}
	if object == nil {
		object = map[string]json.RawMessage{}
	}
	object[keys[0]] = changed
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(object)
	return out.Bytes(), err
}

// grantCodex only appends, so that the user's comments and layout stay.
func grantCodex(settings []byte, dir string) ([]byte, error) {
	var config struct {
		Projects map[string]struct {
			Trust string `toml:"trust_level"`
		} `toml:"projects"`
	}
	if err := toml.Unmarshal(bytes.TrimPrefix(settings, byteOrderMark), &config); err != nil {
		return nil, err
	}
	if config.Projects[dir].Trust == "trusted" {
		return nil, nil
	}
	key, _ := json.Marshal(dir) // A JSON string is a TOML one.
	settings = fmt.Appendf(settings, "\n[projects.%s]\ntrust_level = \"trusted\"\n", key)
	if toml.Unmarshal(bytes.TrimPrefix(settings, byteOrderMark), &config) != nil {
		return nil, fmt.Errorf("its projects cannot be added to: set trust_level = \"trusted\" for %s there by hand", key)
	}
	return settings, nil
}

func grantPi(settings []byte, dir string) ([]byte, error) {
	return setTrue(bytes.TrimPrefix(settings, byteOrderMark), dir)
}

// sparedByPi holds for a folder with nothing to load, and for one that is
// decided either way, itself or above.
func sparedByPi(settings []byte, dir string) bool {
	var decided map[string]*bool
	_ = json.Unmarshal(bytes.TrimPrefix(settings, byteOrderMark), &decided) // A new user has none.
	for above := dir; ; above = filepath.Dir(above) {
		if decided[above] != nil {
			return true
		}
		if above == filepath.Dir(above) {
			break
		}
	}
	return !slices.ContainsFunc([]string{
		"settings.json", "mcp.json", "extensions", "skills", "prompts", "themes", "SYSTEM.md", "APPEND_SYSTEM.md", "../.agents/skills",
	}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, ".pi", name))
		return err == nil
	})
}
