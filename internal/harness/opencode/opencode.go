// Package opencode drives OpenCode through the HTTP server inside its terminal
// program, on a loopback port behind a password that lasts for one start.
package opencode

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
)

type driver struct {
	*harness.Session
	api   api
	start harness.Start
	// ledger is used only by Send and Find, which never overlap.
	ledger ledger
	// listening is set while the event stream is open.
	listening atomic.Bool

	mu sync.Mutex
	// to is where mail goes now. Only Watch changes it.
	to target
}

// target is the session last prompted, and how. A prompt that named no agent
// would run as "build", even in a session that a person has put in plan mode.
type target struct {
	session sessionID
	agent   string
	model   model
}

// New returns the OpenCode driver.
func New(s *harness.Session) harness.Driver { return &driver{Session: s, ledger: openLedger(s)} }

func (d *driver) Launch(_ context.Context, start harness.Start) (harness.Command, error) {
	for _, flag := range []string{"--port", "--hostname", "--mdns", "--session", "-s", "--continue", "-c"} {
		if start.Has(flag) {
			return harness.Command{}, fmt.Errorf("cannot launch OpenCode with %s: st2 chooses its address and its session", flag)
		}
	}
	config, err := d.configure(start.Restored)
	if err != nil {
		return harness.Command{}, err
	}
	port, err := freePort()
	if err != nil {
		return harness.Command{}, fmt.Errorf("cannot find a port for OpenCode: %w", err)
	}
	path, err := d.shieldNested(port)
	if err != nil {
		return harness.Command{}, err
	}
	d.start, d.api = start, newAPI(net.JoinHostPort(loopback, port), rand.Text())

	argv := start.With(spec.OpenCode, "--hostname", loopback, "--port", port)
	switch {
	case start.Resume != "": // OpenCode would ignore a prompt, so Watch sends it.
		argv = append(argv, "--session", start.Resume)
	case start.Prompt != "":
		argv = append(argv, "--prompt="+start.Prompt)
	}
	return harness.Command{Argv: argv, Env: []string{
		usernameVariable + "=" + username, passwordVariable + "=" + d.api.password, configVariable + "=" + config, "PATH=" + path,
	}}, nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

// declaredModel returns the value of --model, or the zero model.
func declaredModel(start harness.Start) (m model) {
	for _, value := range start.Values("--model", "-m") {
		m.Provider, m.ID, _ = strings.Cut(value, "/")
	}
	return m
}

func (d *driver) Hears() bool { return d.listening.Load() }

func (d *driver) aimed() target {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.to
}

func (d *driver) aim(to target) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.to = to
}
