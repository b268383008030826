// Package client starts, examines and drives terminal sessions. Both the pty
// command and st2 are built on it. A Client holds no state, so it is safe for
// concurrent use.
package client

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/st2/st2/ptyd/store"
)

// Client reaches the sessions of one root.
type Client struct{ Root store.Root }

// New returns the client for a root, which need not exist yet.
func New(root string) Client { return Client{Root: store.Root(root)} }

// Get examines one session without listing the root. It fails only with
// store.ErrNotFound; what cannot be proved has the status store.Unknown.
func (c Client) Get(id store.ID) (store.Session, error) { return c.Root.Get(id) }

// List examines every session, in order of display name, else ID. It changes nothing.
func (c Client) List() ([]store.Session, error) {
	ids, err := c.Root.IDs()
	if err != nil {
		return nil, err
	}
	sessions := make([]store.Session, 0, len(ids))
	for _, id := range ids {
		if s, err := c.Get(id); err == nil {
			sessions = append(sessions, s)
		}
	}
	slices.SortStableFunc(sessions, func(a, b store.Session) int {
		return strings.Compare(cmp.Or(a.DisplayName, a.ID), cmp.Or(b.DisplayName, b.ID))
	})
	return sessions, nil
}

// Resolve finds a session by its ID, else by a display name that only it has.
func (c Client) Resolve(ref string) (store.Session, error) {
	if s, err := c.Get(ref); !errors.Is(err, store.ErrNotFound) || ref == "" {
		return s, err
	}
	sessions, err := c.List()
	if err != nil {
		return store.Session{}, err
	}
	sessions = slices.DeleteFunc(sessions, func(s store.Session) bool { return s.DisplayName != ref })
	switch len(sessions) {
	case 0:
		return store.Session{}, store.NotFound(ref)
	case 1:
		return sessions[0], nil
	}
	var ids []string
	for _, s := range sessions {
		ids = append(ids, s.ID)
	}
	return store.Session{}, store.Fail(store.ErrInvalid, "Session name %q is ambiguous: use one of the ids %s.", ref, strings.Join(ids, ", "))
}

// generation is Get, fenced. An empty generation accepts any.
func (c Client) generation(id store.ID, generation store.Generation) (store.Session, error) {
	s, err := c.Get(id)
	switch {
	case err != nil || generation == "" || s.Generation == generation:
		return s, err
	case s.Status == store.Unknown:
		return s, NotRunning(s)
	}
	return s, store.Fail(store.ErrSuperseded, "Session %q has been started again since.", id)
}

// NotRunning is the error for a session that had to be running. It is
// store.ErrNotRunning only if the session is provably dead.
func NotRunning(s store.Session) error {
	if s.Status == store.Unknown {
		return errors.New("cannot tell whether session \"" + s.ID + "\" is running: " + s.Problem)
	}
	return store.Fail(store.ErrNotRunning, "Session %q is not running (status: %s).", s.ID, s.Status)
}
