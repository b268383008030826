package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/sleep"
)

const (
	// livePrefix, before a page's address, makes that of its stream.
	livePrefix = "/live"
	// After drawing a page, a stream rests restFactor times as long, so that it takes a bounded share of a core.
	restFactor = 2
)

// stream is one open page's server-sent events.
type stream struct {
	visit
	out http.ResponseWriter
	// lines is the page as the browser has it.
	lines []string
}

// update is the event that brings a page up to date.
type update struct {
	Version string  `json:"version"`
	Pieces  []piece `json:"pieces"`
}

// piece is Count lines that the browser has, starting at From, or else one new line.
type piece struct {
	From  int    `json:"from,omitempty"`
	Count int    `json:"count,omitempty"`
	Line  string `json:"line,omitempty"`
}

func (s *server) serveStream(w http.ResponseWriter, r *http.Request, p page) {
	select {
	case s.streams <- struct{}{}:
		defer func() { <-s.streams }()
	default:
		http.Error(w, "Too many pages are open.", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	if r.Method == http.MethodGet {
		(&stream{visit: visit{server: s, request: r}, out: w}).run(r.Context(), p)
	}
}

func (s *stream) run(ctx context.Context, p page) {
	changes, leave := s.feed.subscribe()
	defer leave()
	var terminal watcher
	defer terminal.stop()
	keepAlive := time.NewTicker(s.limits.keepAlive)
	defer keepAlive.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-keepAlive.C:
			if !s.send("alive", []byte("{}")) {
				return
			}
			continue
		case s.news = <-changes:
		case s.picture = <-terminal.pictures:
		}
		began := time.Now()
		c, f := s.draw(p)
		if terminal.watch(ctx, s.fleet, c.watch) {
			s.picture = nil
		}
		body, cost := render(s.look, "body", f), time.Since(began)
		if !s.show(strings.Split(body, "\n")) {
			return
		}
		sleep.For(ctx, min(restFactor*cost, s.limits.keepAlive/2))
	}
}

func (s *stream) show(lines []string) (open bool) {
	if slices.Equal(lines, s.lines) {
		return true
	}
	data, _ := json.Marshal(update{s.look.version, pieces(s.lines, lines)}) // Strings and numbers always encode.
	s.lines = lines
	return s.send("update", data)
}

// send asks for the login each time, so that nothing is sent after it has been revoked.
func (s *stream) send(event string, data []byte) (open bool) {
	_, in := s.loggedIn(s.request)
	if !in {
		event, data = "logout", []byte("{}")
	}
	control := http.NewResponseController(s.out)
	_ = control.SetWriteDeadline(time.Now().Add(s.limits.write)) // If the connection is gone, writing says so.
	_, err := fmt.Fprintf(s.out, "event: %s\ndata: %s\n\n", event, data)
	return err == nil && control.Flush() == nil && in
}

// pieces spells next with the lines of held, so that a change in a large fleet costs a phone one row.
func pieces(held, next []string) (out []piece) {
	place := make(map[string]int, len(held))
	for i, line := range slices.Backward(held) {
		place[line] = i
	}
	for len(next) > 0 {
		from, found := place[next[0]]
		if !found {
			out, next = append(out, piece{Line: next[0]}), next[1:]
			continue
		}
		n := 1
		for n < len(next) && from+n < len(held) && held[from+n] == next[n] {
			n++
		}
		out, next = append(out, piece{From: from, Count: n}), next[n:]
	}
	return out
}
