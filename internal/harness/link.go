package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
)

// Hooks and extensions reach their driver on a socket, in JSON lines. A Call
// comes first. A hook then sends its input and gets one Reply. The driver may
// be older than the caller, so keys are only ever added.
const (
	socketVariable = "ST_DRIVER"
	socketName     = "driver.sock"
)

// Call says who is calling.
type Call struct {
	Hook hooks.Name `json:"hook"`
	Args []string   `json:"args,omitempty"`
	// Owner is the harness process that runs the hook.
	Owner int `json:"owner"`
	// Agent is the caller's $ST_AGENT, if it says.
	Agent spec.AgentID `json:"agent,omitempty"`
}

// Reply is what a hook should print, and its exit status.
type Reply struct {
	Stdout string `json:"stdout,omitempty"`
	Stderr string `json:"stderr,omitempty"`
	Exit   int    `json:"exit,omitempty"`
	// Plain makes the hook act as it does with no driver.
	Plain bool `json:"plain,omitempty"`
}

// Link is one caller's connection.
type Link struct {
	net.Conn
	*json.Decoder
	*json.Encoder
}

func newLink(conn net.Conn) *Link { return &Link{conn, json.NewDecoder(conn), json.NewEncoder(conn)} }

// HookServer is a Driver that answers its harness's hooks itself. Under any
// other they act as with no driver.
type HookServer interface {
	// ServeHook runs on a goroutine of its own, after Launch. The link is closed
	// when it returns, and when ctx ends.
	ServeHook(ctx context.Context, call Call, link *Link)
}

func (s *Session) socket() string { return filepath.Join(s.ShortDir, socketName) }

func (s *Session) listen(ctx context.Context, name string, serve func(context.Context, *Link)) error {
	socket := filepath.Join(s.ShortDir, name)
	_ = fsys.Discard(fsys.OS{}, socket)
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return fmt.Errorf("cannot listen on %s in %s: %w", name, s.Dir, err)
	}
	s.companions.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})
	s.companions.Go(func() {
		for ctx.Err() == nil {
			switch conn, err := listener.Accept(); {
			case err == nil:
				s.companions.Go(func() {
					defer conn.Close()
					defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
					serve(ctx, newLink(conn))
				})
			case !errors.Is(err, net.ErrClosed):
				time.Sleep(100 * time.Millisecond) // Out of descriptors, for now.
			}
		}
	})
	return nil
}

func (s *Session) serve(ctx context.Context, link *Link) {
	var call Call
	if link.Decode(&call) != nil {
		return
	}
	// A fleet started from inside the harness inherits the socket's name.
	stranger := call.Agent != "" && call.Agent != s.Agent
	if !stranger && !s.owns(call.Owner) {
		return
	}
	if server, ok := s.driver.(HookServer); ok && !stranger {
		<-s.launched
		server.ServeHook(ctx, call, link)
		s.LinkLost()
	} else if link.Decode(new(json.RawMessage)) == nil {
		_ = link.Encode(Reply{Plain: true})
	}
}

// owns tells the launched harness from one that it started. The first caller
// is the former, whatever wrapper stands between: its start hook runs before
// any tool can.
func (s *Session) owns(pid int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pid > 0 && pid != s.owner && (s.owner == 0 || errors.Is(syscall.Kill(s.owner, 0), syscall.ESRCH)) {
		s.owner = pid
	}
	return pid == s.owner
}

// Driven reports whether this process runs under a driver.
func Driven() bool { return os.Getenv(socketVariable) != "" }

// Dial opens a link from a process that the harness started.
func Dial(hook hooks.Name, args ...string) (*Link, error) {
	conn, err := net.Dial("unix", os.Getenv(socketVariable))
	if err != nil {
		return nil, fmt.Errorf("cannot reach the driver: %w", err)
	}
	owner := os.Getppid()
	// A harness runs a hook through a shell, which may not have replaced itself.
	if name, parent, _ := proc.Lineage(owner); slices.Contains([]string{"sh", "dash", "ash", "bash", "zsh", "ksh", "fish"}, name) {
		owner = parent
	}
	link := newLink(conn)
	return link, link.Encode(Call{Hook: hook, Args: args, Owner: owner, Agent: spec.AgentID(os.Getenv("ST_AGENT"))})
}
