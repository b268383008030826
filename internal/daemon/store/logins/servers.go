package logins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
)

// Server is a running `st2 web`. Its file counts only while it is locked.
type Server struct {
	URL      string    `json:"url"`
	ReadOnly bool      `json:"readOnly,omitempty"`
	Started  time.Time `json:"started"`
}

// Announce lists a server until withdraw is called, or its process ends.
func (s Store) Announce(url string, readOnly bool) (withdraw func(), err error) {
	s.Servers() // Clears away those that were killed.
	path := s.path(servers, newSecret().hash())
	data, err := json.Marshal(Server{url, readOnly, s.now()})
	if err == nil {
		err = fsys.MkdirAll(s.fs, s.path(servers, ""), 0o700, false)
	}
	var unlock fsys.Unlock
	if err == nil {
		unlock, err = s.fs.Lock(context.Background(), path, fsys.Exclusive)
	}
	if err == nil {
		_, err = s.fs.Append(path, data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot record the server's address: %w", err)
	}
	return func() {
		_ = s.fs.Remove(path) // Unlocked, it means nothing.
		unlock()
	}, nil
}

// Servers lists those that run, the newest first.
func (s Store) Servers() (running []Server) {
	entries, _ := s.fs.ReadDir(s.path(servers, "")) // There may be none yet.
	for _, e := range entries {
		var server Server
		path := s.path(servers, e.Name)
		if data, err := s.fs.ReadFile(path, maxFileBytes); err != nil || json.Unmarshal(data, &server) != nil {
			continue // It is starting.
		}
		if unlock, err := s.fs.Lock(fsys.NoWait(), path, fsys.Shared); err == nil {
			_ = s.fs.Remove(path)
			unlock()
		} else if errors.Is(err, fsys.ErrLocked) {
			running = append(running, server)
		}
	}
	slices.SortFunc(running, func(a, b Server) int { return b.Started.Compare(a.Started) })
	return running
}
