package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/drivers"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
)

// trustFile is a harness's global settings.
type trustFile struct {
	*drivers.Trust
	path string
}

func trustFileOf(d spec.Driver, env spec.Lookup) (file trustFile, asks bool) {
	entry := drivers.Of(d)
	if entry.Trust == nil {
		return file, false
	}
	chosen, _ := env(entry.Homes[0])
	home, _ := env("HOME")
	return trustFile{entry.Trust, filepath.Join(cmp.Or(chosen, filepath.Join(home, entry.Trust.Folder)), entry.Trust.File)}, true
}

// wouldAsk reports whether a harness with that environment waits at its trust dialog in dir.
func wouldAsk(d spec.Driver, dir string, env spec.Lookup) bool {
	file, asks := trustFileOf(d, env)
	if !asks {
		return false
	}
	settings, _ := os.ReadFile(file.path)
	resolved, err := folder(dir)
	if file.Spares != nil && file.Spares(settings, cmp.Or(resolved, dir)) {
		return false
	}
	changed, grantErr := file.Grant(settings, resolved)
	return changed != nil || err != nil || grantErr != nil
}

// envOf is the environment that an agent's harness would get.
func envOf(a *spec.Agent, c spec.Context) spec.Lookup {
	main := a.Task(spec.MainTask)
	if main == nil {
		return c.Ambient
	}
	launch, _ := spec.Lower(a, main, c) // Validation reports what is wrong with it.
	entries, _ := proc.ReadEnvFiles(launch.EnvFiles)
	var filed spec.Pairs
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		filed.Set(name, value)
	}
	return launch.Env.Over(filed.Over(c.Ambient))
}

// PretrustFor trusts dir in the settings that each of the agents who work there
// would read, or else in those of this process.
func PretrustFor(d spec.Driver, dir string, agents []*spec.Agent, c spec.Context) (grants []Grant, err error) {
	resolved, _ := folder(dir)
	var envs []spec.Lookup
	for _, a := range agents {
		if theirs, _ := folder(c.Path(a, a.Workspace)); a.Driver == d && theirs == resolved {
			envs = append(envs, envOf(a, c))
		}
	}
	if envs == nil {
		envs = append(envs, os.LookupEnv)
	}
	for _, env := range envs {
		grant, err := pretrust(d, dir, env)
		if err != nil {
			return grants, err
		}
		if !slices.ContainsFunc(grants, func(g Grant) bool { return g.File == grant.File }) {
			grants = append(grants, grant)
		}
	}
	return grants, nil
}

// Grant is what Pretrust did.
type Grant struct {
	// Dir is the folder as the harness sees it, and File its settings.
	Dir, File string
	Changed   bool
}

// Pretrust marks an agent's workspace as trusted.
func Pretrust(d spec.Driver, a *spec.Agent, c spec.Context) error {
	_, err := pretrust(d, c.Path(a, a.Workspace), envOf(a, c))
	return err
}

// pretrust marks dir as trusted in the user's global settings of a harness, and
// keeps all else in them. It does nothing for a harness that never asks.
func pretrust(d spec.Driver, dir string, env spec.Lookup) (Grant, error) {
	file, asks := trustFileOf(d, env)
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
	if settings, err = f.Grant(settings, dir); err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	if settings == nil {
		return false, nil
	}
	return true, fsys.Replace(fsys.OS{}, path, settings, fsys.Write{Perm: perm, ExactPerm: true, Durable: true})
}

// lock takes the folder that a running Claude Code or pi makes while it rewrites its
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
