// Package scope answers where st2 is running: which catalog, which host, and
// the host-local state folders that belong to that pair.
package scope

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/environ"
)

// Scope is one catalog on one host: what a single supervisor is in charge of.
type Scope struct {
	// Catalog is absolute, with symlinks resolved.
	Catalog string
	Host    spec.Host
	// State is st2's host-local state folder, private to its owner.
	State string
}

// NewScope places a catalog and host in this user's state folder.
func NewScope(catalog string, host spec.Host) Scope {
	return Scope{Catalog: catalog, Host: host, State: State()}
}

// SupervisorDir holds the scope's lock, parks and faults.
func (s Scope) SupervisorDir() string {
	return filepath.Join(s.State, "supervisors", "sha256-"+s.Digest())
}

// Digest names the catalog and host in hexadecimal.
func (s Scope) Digest() string {
	data := []byte("st2.supervisor-scope.v1")
	for _, part := range []string{s.Catalog, string(s.Host)} {
		data = append(binary.BigEndian.AppendUint64(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// HistoryDir holds what has happened to the catalog's agents on this machine.
// A command need not be told the logical host to add to it.
func (s Scope) HistoryDir() string { return s.catalogDir("history") }

// UsageDir holds the tokens that they have used on this machine.
func (s Scope) UsageDir() string { return s.catalogDir("usage") }

func (s Scope) catalogDir(kind string) string {
	sum := sha256.Sum256([]byte(s.Catalog))
	return filepath.Join(s.State, kind, "sha256-"+hex.EncodeToString(sum[:]))
}

// State returns st2's folder in $XDG_STATE_HOME.
func State() string {
	home := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "state"))
	return filepath.Join(home, "st2")
}

// Anchor makes the folders that the environment names absolute, since tasks
// inherit them and run elsewhere. Without HOME, the state folder would follow
// the working directory, and a supervisor would not find its predecessor's tasks.
func Anchor() {
	if home := environ.Home(); home != "" {
		_ = os.Setenv("HOME", home) // Fails only for a bad name.
	}
	for _, name := range []string{"XDG_STATE_HOME", spec.EnvPTYRoot, spec.EnvHooks} {
		if dir := os.Getenv(name); dir != "" && !filepath.IsAbs(dir) {
			if dir, err := filepath.Abs(dir); err == nil {
				_ = os.Setenv(name, dir)
			}
		}
	}
}

// Hooks returns the root of the installed hook sets.
func Hooks() string { return HooksGiven(os.Getenv(spec.EnvHooks)) }

// HooksGiven is Hooks for a process with this value of $ST_HOOKS.
func HooksGiven(value string) string { return cmp.Or(value, filepath.Join(State(), "hooks")) }

// Catalog returns the canonical path of the named catalog, else of $CATALOG,
// else of the default one. It need not exist yet.
func Catalog(named string) (string, error) {
	path, err := filepath.Abs(cmp.Or(named, os.Getenv("CATALOG"), filepath.Join(State(), "default", "catalog")))
	if err == nil {
		path, err = canonical(path)
	}
	if err != nil {
		return "", fmt.Errorf("cannot resolve the catalog: %w", err)
	}
	return path, nil
}

// canonical resolves the symlinks in as much of path as exists.
func canonical(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	parent, err := canonical(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
