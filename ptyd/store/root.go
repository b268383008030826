// Package store is the folder in which sessions are known: their records,
// event logs and locks. Holders and clients both go through it.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/ptyd/wire"
)

// Root is the path of a folder of sessions.
type Root string

// ID names a session within its root.
type ID = string

// Generation tells apart the successive sessions that bear one ID.
type Generation = string

// AmbientRoot is the root that the environment selects.
func AmbientRoot() Root {
	return Root(cmp.Or(os.Getenv("PTY_ROOT"), os.Getenv("PTY_SESSION_DIR"),
		filepath.Join(environ.Home(), ".local", "state", "pty")))
}

const recordSuffix = ".json"

func (r Root) path(id ID, suffix string) string { return string(r) + "/" + id + suffix }

// Socket is the path on which the session's holder listens.
func (r Root) Socket(id ID) string { return r.path(id, ".sock") }

// EventLog is the path of the session's events.
func (r Root) EventLog(id ID) string { return r.path(id, ".events.jsonl") }

func (r Root) record(id ID) string  { return r.path(id, recordSuffix) }
func (r Root) pidFile(id ID) string { return r.path(id, ".pid") }

// ValidID reports whether id can name a session.
func ValidID(id ID) bool {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
	return id != "" && id != "." && id != ".." && strings.Trim(id, letters) == ""
}

// CheckID says why a new session cannot have this ID here.
func (r Root) CheckID(id ID) error {
	if !ValidID(id) {
		return Fail(ErrInvalid, "cannot use %q as a session id: use letters, digits, dots, hyphens and underscores", id)
	}
	if path := r.Socket(id); len(path) > wire.MaxSocketPath {
		return Fail(ErrPathTooLong, "cannot create the socket %s: its path has %d bytes and the limit is %d; use a shorter id or PTY_ROOT",
			path, len(path), wire.MaxSocketPath)
	}
	return nil
}

// IDs lists the sessions that have a record. A missing root has none.
func (r Root) IDs() ([]ID, error) {
	entries, err := os.ReadDir(string(r))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list sessions: %w", err)
	}
	var ids []ID
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), recordSuffix); ok && ValidID(id) && !e.IsDir() {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
