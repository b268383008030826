package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/version"
)

// receipt selects a set and names the binary that installed it.
type receipt struct {
	manifest
	Version    string `json:"st2Version"`
	GitSha     string `json:"st2GitSha"`
	CommitUnix int64  `json:"sourceCommitUnix"`
	Dirty      bool   `json:"sourceDirty"`
}

// Authority says which selections an install may replace.
type Authority bool

// Only an upgrade is automatic.
const (
	UpgradeOnly Authority = false
	ReplaceAny  Authority = true
)

const lockWait = 30 * time.Second

// Install writes this binary's set under root, selects it, and returns its folder.
func Install(f fsys.FS, root string, source version.Source, authority Authority) (string, error) {
	if err := install(f, root, receiptOf(source), authority); err != nil {
		return "", fmt.Errorf("cannot install the hooks: %w", err)
	}
	return VerifyOwn(f, root)
}

// Ready is VerifyOwn, but first installs this binary's set if it follows the selected one.
func Ready(f fsys.FS, root string) (string, error) {
	dir, err := VerifyOwn(f, root)
	if errors.Is(err, ErrNotInstalled) && Upgradable(f, root) {
		return Install(f, root, version.Current(), UpgradeOnly)
	}
	return dir, err
}

// Upgradable reports whether another set is selected, and this binary's follows it.
func Upgradable(f fsys.FS, root string) bool {
	installed, err := readJSON[receipt](f, ReceiptPath(root))
	return err == nil && installed.Hookset != SetID() && receiptOf(version.Current()).supersedes(installed, nil) == nil
}

func receiptOf(source version.Source) receipt {
	return receipt{own().manifest, version.Release, cmp.Or(source.Revision, "unknown"), source.CommitUnix, source.Dirty}
}

func install(f fsys.FS, root string, next receipt, authority Authority) error {
	dir := SetDir(root)
	if err := fsys.MkdirAll(f, filepath.Dir(dir), 0o700, true); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	unlock, err := f.Lock(ctx, filepath.Join(root, ".lock"), fsys.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	if err := next.supersedes(readJSON[receipt](f, ReceiptPath(root))); err != nil && authority == UpgradeOnly {
		return fmt.Errorf("%w: pass --replace to select this binary's set anyway", err)
	}
	if err := own().publish(f, dir); err != nil {
		return err
	}
	return fsys.Replace(f, ReceiptPath(root), indented(next), fsys.Write{Perm: 0o644, Durable: true})
}

// supersedes says why r may not take the place of the installed receipt.
func (r receipt) supersedes(installed receipt, readErr error) error {
	switch {
	case errors.Is(readErr, fs.ErrNotExist), readErr == nil && installed.Hookset == r.Hookset:
		return nil
	case readErr != nil:
		return readErr
	}
	ours, theirs := numbers(r.Version), numbers(installed.Version)
	order := slices.Compare(ours, theirs)
	if order == 0 && r.CommitUnix != 0 && installed.CommitUnix != 0 {
		order = cmp.Compare(r.CommitUnix, installed.CommitUnix)
	}
	switch {
	case theirs == nil || order == 0:
		return fmt.Errorf("the selected set %s, from st2 %q, cannot be ordered against this one", installed.Hookset, installed.Version)
	case order < 0:
		return fmt.Errorf("the selected set %s, from st2 %s, is newer: this would be a downgrade", installed.Hookset, installed.Version)
	}
	return nil
}

// numbers reads a dotted version up to its first "-", or returns nil.
func numbers(text string) []uint64 {
	text, _, _ = strings.Cut(text, "-")
	var parts []uint64
	for part := range strings.SplitSeq(text, ".") {
		n, err := strconv.ParseUint(part, 10, 64)
		if err != nil {
			return nil
		}
		parts = append(parts, n)
	}
	for len(parts) > 1 && parts[len(parts)-1] == 0 {
		parts = parts[:len(parts)-1]
	}
	return parts
}

// publish makes the whole folder appear at once. One that exists is only checked.
func (s set) publish(f fsys.FS, dir string) error {
	switch exists, err := fsys.Exists(f, dir); {
	case err != nil:
		return err
	case exists:
		if err := s.check(f, dir); err != nil {
			return fmt.Errorf("the set is corrupt: %w: remove %s first", err, dir)
		}
		return nil
	}
	stage := filepath.Join(filepath.Dir(dir), ".staging")
	if err := fsys.RemoveAll(f, stage); err != nil {
		return err
	}
	if err := s.write(f, stage); err != nil {
		return err
	}
	if err := f.Rename(stage, dir); err != nil {
		return err
	}
	return f.Sync(filepath.Dir(dir))
}

func (s set) write(f fsys.FS, dir string) error {
	if err := f.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for name, text := range s.content {
		if err := fsys.Replace(f, filepath.Join(dir, name), []byte(text), fsys.Write{Perm: 0o755, ExactPerm: true, Durable: true}); err != nil {
			return err
		}
	}
	return fsys.Replace(f, filepath.Join(dir, manifestName), indented(s.manifest), fsys.Write{Perm: 0o644, Durable: true})
}

func indented[T manifest | receipt](value T) []byte {
	data, _ := json.MarshalIndent(value, "", "  ") // Strings and numbers cannot fail.
	return append(data, '\n')
}
