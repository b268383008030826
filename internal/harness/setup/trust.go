package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// trustFile is a harness's global settings. grant returns them with dir
// trusted, or nil if it is already.
type trustFile struct {
	path  string
	grant func(settings []byte, dir string) ([]byte, error)
}

func trustFileOf(d spec.Driver) (trustFile, bool) {
	home := os.Getenv("HOME")
	switch d {
	case spec.Claude:
		return trustFile{filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"), grantClaude}, true
	case spec.Codex:
		return trustFile{filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"), grantCodex}, true
	}
	return trustFile{}, false
}

// Trusted reports whether the harness's settings trust exactly dir, or need not.
func Trusted(d spec.Driver, dir string) bool {
	file, asks := trustFileOf(d)
	if !asks {
		return true
	}
	settings, _ := os.ReadFile(file.path)
	dir, err := folder(dir)
	if err != nil {
		return false
	}
	changed, err := file.grant(settings, dir)
	return changed == nil && err == nil
}

// Grant is what Pretrust did.
type Grant struct {
	// Dir is the folder as the harness sees it, and File its settings.
	Dir, File string
	Changed   bool
}

// Pretrust marks dir as trusted in the user's global settings of a harness, and
// keeps all else in them. It does nothing for a harness that never asks.
func Pretrust(d spec.Driver, dir string) (Grant, error) {
	file, asks := trustFileOf(d)
	dir, err := folder(dir)
	grant := Grant{Dir: dir, File: file.path}
	if err == nil && asks {
		grant.Changed, err = file.edit(dir)
	}
	if err != nil {
		return grant, fmt.Errorf("cannot pretrust the folder for %s: %w", d, err)
	}
	return grant, nil
}

func folder(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	// The final separator makes anything but a folder fail.
	return filepath.EvalSymlinks(dir + "/")
}

func (f trustFile) edit(dir string) (bool, error) {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return false, err
	}
	unlock, err := lock(f.path + ".lock")
	if err != nil {
		return false, err
	}
	defer unlock()
	path, perm := f.path, fs.FileMode(0o600)
	if target, err := filepath.EvalSymlinks(path); err == nil { // A dotfile manager's link stays one.
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	settings, err := os.ReadFile(path)
	if err = fsys.IgnoreMissing(err); err != nil {
		return false, err
	}
	if settings, err = f.grant(settings, dir); err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	if settings == nil {
		return false, nil
	}
	return true, fsys.Replace(fsys.OS{}, path, settings, fsys.Write{Perm: perm, ExactPerm: true, Durable: true})
}

// lock takes the folder that a running Claude Code makes while it rewrites its
// settings. By that convention, one left untouched for ten seconds is abandoned.
func lock(path string) (unlock func(), err error) {
	const abandoned = 10 * time.Second
	for deadline := time.Now().Add(2 * abandoned); ; time.Sleep(20 * time.Millisecond) {
		if err := os.Mkdir(path, 0o700); err == nil {
			return func() { _ = os.Remove(path) }, nil
		} else if !errors.Is(err, fs.ErrExist) || time.Now().After(deadline) {
			return nil, err
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() && time.Since(info.ModTime()) > abandoned {
			_ = os.Remove(path)
		}
	}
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
