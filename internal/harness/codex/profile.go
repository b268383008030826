package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// profileSettings spells a profile out for the server, which has no --profile.
func profileSettings(name string) (flags []string, err error) {
	if name == "" {
		return nil, nil
	}
	home := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex"))
	path := filepath.Join(home, name+".config.toml")
	data, err := os.ReadFile(path)
	var settings map[string]any
	if err == nil {
		err = toml.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &settings)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read Codex's profile %s: %w", name, err)
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value, err := inline(key, settings[key], home)
		if err != nil {
			return nil, fmt.Errorf("cannot pass %s to Codex's server: %w", path, err)
		}
		flags = append(flags, "-c", key+"="+value)
	}
	return flags, nil
}

var (
	secretKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(token|secret|password|api.?key|access.?key|authorization)$`)
	})
	pathKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(_file|_dir|_home|catalog_json|writable_roots)$`)
	})
)

// inline writes a TOML value on one line. Its paths are relative to home.
func inline(key string, value any, home string) (string, error) {
	var parts []string
	switch v := value.(type) {
	case map[string]any:
		for _, inner := range slices.Sorted(maps.Keys(v)) {
			text, err := inline(inner, v[inner], home)
			if err != nil {
				return "", err
			}
			parts = append(parts, quote(inner)+"="+text)
		}
		return "{" + strings.Join(parts, ",") + "}", nil
	case []any:
		for _, element := range v {
			text, err := inline(key, element, home)
			if err != nil {
				return "", err
			}
			parts = append(parts, text)
		}
		return "[" + strings.Join(parts, ",") + "]", nil
	case string:
		if secretKey().MatchString(key) {
			return "", fmt.Errorf("every user could read its %s on the command line: move that to config.toml or a variable", key)
		}
		if pathKey().MatchString(key) && !filepath.IsAbs(v) && !strings.HasPrefix(v, "~") {
			value = filepath.Join(home, v)
		}
	}
	text, err := json.Marshal(value)
	return string(text), err
}
