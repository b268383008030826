// Package web shows a fleet in a browser. It renders a fleet.Snapshot and calls
// ops, and works nothing out. Whoever is logged in acts as the operator.
package web

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/scope"
)

// Options say what to serve, and where.
type Options struct {
	Scope  scope.Scope
	Logins ops.Logins
	Listen string
	// PublicURL is where browsers reach the page, if not at Listen.
	PublicURL         string
	CertFile, KeyFile string
	ReadOnly          bool
}

// limits bound what clients can cost. Past each, the request or connection is refused or closed.
type limits struct {
	connections, streams   int
	headerBytes, bodyBytes int
	// read is for a whole request, and write for a response or one event of a stream.
	read, write, idle time.Duration
	keepAlive         time.Duration
}

func defaultLimits() limits {
	return limits{
		connections: 256, streams: 32, headerBytes: 64 << 10, bodyBytes: 1 << 20,
		read: 15 * time.Second, write: 30 * time.Second, idle: time.Minute, keepAlive: 20 * time.Second,
	}
}

// finishActionsWithin is how long a server that is told to stop waits for its requests.
const finishActionsWithin = 10 * time.Second

type server struct {
	Options
	limits  limits
	site    site
	look    *look
	inbox   ops.Inbox
	feed    feed
	streams chan struct{}
}

// Serve serves until ctx ends. ready gets the first link, once that can be opened.
func Serve(ctx context.Context, o Options, ready func(ops.LoginLink) error) error {
	return serve(ctx, o, defaultLimits(), ready)
}

func serve(ctx context.Context, o Options, l limits, ready func(ops.LoginLink) error) error {
	inbox, err := ops.OpenInbox(o.Scope, "")
	if err != nil {
		return err
	}
	listener, site, err := listen(o)
	if err != nil {
		return err
	}
	defer listener.Close()
	withdraw, err := o.Logins.Announce(site.origin, o.ReadOnly)
	if err != nil {
		return err
	}
	defer withdraw()
	s := &server{
		Options: o, limits: l, site: site, look: newLook(), inbox: inbox,
		feed: feed{scope: o.Scope, inbox: inbox}, streams: make(chan struct{}, l.streams),
	}
	link, err := o.Logins.LinkTo(site.origin, o.ReadOnly)
	if err == nil {
		err = ready(link)
	}
	if err != nil {
		return err
	}
	httpServer, failed := s.httpServer(ctx), make(chan error, 1)
	go func() { failed <- httpServer.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("cannot serve: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), finishActionsWithin)
	defer cancel()
	if httpServer.Shutdown(grace) != nil {
		return httpServer.Close()
	}
	s.feed.followers.Wait()
	return nil
}

func (s *server) httpServer(ctx context.Context) *http.Server {
	var open atomic.Int64
	return &http.Server{
		Handler:     s.guard(s.routes()),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: s.limits.read, WriteTimeout: s.limits.write, IdleTimeout: s.limits.idle, MaxHeaderBytes: s.limits.headerBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     log.New(complaints{}, "", log.LstdFlags),
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				open.Add(-1)
			} else if state == http.StateNew && open.Add(1) > int64(s.limits.connections) {
				_ = conn.Close()
			}
		},
	}
}

// complaints is standard error, less the failed handshakes with which strangers could fill it.
type complaints struct{}

func (complaints) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("TLS handshake error")) {
		return len(line), nil
	}
	return os.Stderr.Write(line)
}

func (s *server) routes() http.Handler {
	private := http.NewServeMux()
	for pattern, p := range pages() {
		private.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) { s.servePage(w, r, p) })
		private.HandleFunc("GET "+livePrefix+pattern, func(w http.ResponseWriter, r *http.Request) { s.serveStream(w, r, p) })
	}
	for name, a := range actions() {
		private.HandleFunc("POST /do/"+name, func(w http.ResponseWriter, r *http.Request) { s.serveAction(w, r, a) })
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{file}", s.look.serveStatic)
	mux.HandleFunc("GET "+ops.LoginPath+"{secret}", s.serveLogin)
	mux.Handle("/", s.requireLogin(private))
	return mux
}
