// Package opencode drives OpenCode through the HTTP server inside its terminal
// program, on a loopback port behind a password that lasts for one start.
package opencode

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
)

const (
	configVariable = "OPENCODE_CONFIG_CONTENT"
	contextFile    = "opencode-context.md"
)

type driver struct {
	*harness.Session
	api   api
	start harness.Start
	// ledger is used only by Send and Find, which never overlap.
	ledger ledger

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
	path, err := d.WriteFile(contextFile, start.Restored.Text())
	if err != nil {
		return harness.Command{}, err
	}
	config, err := withInstructions(os.Getenv(configVariable), path)
	if err != nil {
		return harness.Command{}, fmt.Errorf("cannot add the context to $%s, which must be plain JSON: %w", configVariable, err)
	}
	port, err := freePort()
	if err != nil {
		return harness.Command{}, fmt.Errorf("cannot find a port for OpenCode: %w", err)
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
		"OPENCODE_SERVER_USERNAME=" + username, "OPENCODE_SERVER_PASSWORD=" + d.api.password, configVariable + "=" + config,
	}}, nil
}

// withInstructions adds a file to a configuration's instructions. The other
// values keep their bytes, since the order of permission rules matters.
func withInstructions(config, path string) (string, error) {
	var keys map[string]json.RawMessage
	if strings.TrimSpace(config) != "" {
		if err := json.Unmarshal([]byte(config), &keys); err != nil {
			return "", err
		}
	}
	var files []string
	if keys == nil {
		keys = map[string]json.RawMessage{}
	} else if listed := keys["instructions"]; listed != nil {
		if err := json.Unmarshal(listed, &files); err != nil {
			return "", err
		}
	}
	// If an OpenCode agent started st2, its own context has come along.
	files = slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == contextFile })
	keys["instructions"], _ = json.Marshal(append(files, path))
	merged, err := json.Marshal(keys)
	return string(merged), err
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
func declaredModel(argv []string) (m model) {
	for i, arg := range argv {
		flag, value, joined := strings.Cut(arg, "=")
		if flag != "--model" && flag != "-m" {
			continue
		}
		if !joined && i+1 < len(argv) {
			value = argv[i+1]
		}
		m.Provider, m.ID, _ = strings.Cut(value, "/")
	}
	return m
}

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
