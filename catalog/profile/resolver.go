// Package profile gives resource URIs a local meaning. It runs a catalog's
// WebAssembly resolvers, keeps their answers inside each agent's folder, and
// works out who is told when a resolved file changes.
package profile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// ErrOpaque reports a URI whose scheme has no profile. That is no fault.
var ErrOpaque = errors.New("no profile is declared for this scheme")

// Resolver resolves the bindings of one catalog. It loads a module when first
// needed and again when its file changes. It is safe for concurrent use.
type Resolver struct {
	fs      fsys.FS
	catalog string
	ambient spec.Lookup

	mu      sync.Mutex
	modules map[string]*module // By path.
}

// NewResolver does no work, so a catalog without profiles pays nothing.
func NewResolver(files fsys.FS, catalog string, ambient spec.Lookup) *Resolver {
	return &Resolver{fs: files, catalog: catalog, ambient: ambient, modules: map[string]*module{}}
}

// Resolve returns the absolute path that one of the owner's bindings denotes.
// It lies strictly inside the owner's folder and crosses no symlink; it need
// not exist.
func (r *Resolver) Resolve(ctx context.Context, settings spec.Settings, owner *spec.Agent, binding spec.Resource) (string, error) {
	profile := settings.Profile(binding.Scheme())
	if profile == nil {
		return "", ErrOpaque
	}
	answer, err := r.ask(ctx, profile.Module(r.catalog, r.ambient), question{binding.URI, owner.Source.Dir})
	if err != nil {
		return "", err
	}
	if strings.ContainsFunc(answer, unicode.IsControl) {
		return "", fmt.Errorf("the path %q holds a control character", answer)
	}
	path := filepath.Clean(answer)
	if !filepath.IsAbs(path) {
		path = filepath.Join(owner.Source.Dir, path)
	}
	if err := checkContained(r.fs, owner.Source.Dir, path); err != nil {
		return "", err
	}
	return path, nil
}

func (r *Resolver) ask(ctx context.Context, path string, q question) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	info, err := r.fs.Lstat(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the resolver: %w", err)
	}
	if !info.Mode.IsRegular() {
		return "", fmt.Errorf("the resolver %s must be a regular file, not a link or a folder", path)
	}
	m := r.modules[path]
	if m == nil || m.file != info {
		code, err := r.fs.ReadFile(path, spec.MaxModuleBytes)
		if err != nil {
			return "", fmt.Errorf("cannot read the resolver: %w", err)
		}
		m = &module{file: info, answers: map[question]answer{}}
		if err := m.compile(code); err != nil {
			m.broken = fmt.Errorf("cannot load the resolver %s: %w", path, err)
		}
		r.modules[path] = m
	}
	return m.ask(ctx, q)
}

// checkContained proves that a clean path lies strictly inside dir, and that
// none of its parts that exist is a symlink.
func checkContained(files fsys.FS, dir, path string) error {
	inside, err := filepath.Rel(dir, path)
	if err != nil || inside == "." || !filepath.IsLocal(inside) {
		return fmt.Errorf("the path %q is not inside the agent's folder", path)
	}
	for part := range strings.SplitSeq(inside, string(filepath.Separator)) {
		dir = filepath.Join(dir, part)
		switch info, err := files.Lstat(dir); {
		case fsys.IsAbsent(err):
			return nil
		case err != nil:
			return fmt.Errorf("cannot check the path: %w", err)
		case info.Mode&fs.ModeSymlink != 0:
			return fmt.Errorf("the path crosses the symlink %q", dir)
		}
	}
	return nil
}
