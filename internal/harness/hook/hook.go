// Package hook is what the hook files do. Under a driver a hook only passes
// its event on. In any other agent it acts by itself, on the bus.
package hook

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/scope"
)

const maxInputBytes = 64 << 20

// Run runs one hook. No failure of st2's may block the harness, so the status
// is 0 unless the driver wants another.
func Run(name hooks.Name, args []string, stdin io.Reader, stdout io.Writer) harness.Reply {
	if name == hooks.Introduction && len(args) == 3 {
		d := directory.Open(scope.NewScope(args[0], spec.Host(args[1])))
		return harness.Reply{Stdout: harness.Introduction(d, spec.AgentID(args[2]))}
	}
	if !harness.Driven() {
		return plain(name, args, stdin)
	}
	link, err := harness.Dial(name, args...)
	if err != nil {
		return harness.Reply{}
	}
	defer link.Close()
	if name == hooks.ClaudeMCP {
		go func() {
			_, _ = io.Copy(link.Conn, stdin)
			_ = link.Close()
		}()
		_, _ = io.Copy(stdout, link.Conn)
		return harness.Reply{}
	}
	input := readInput(stdin)
	var reply harness.Reply
	// The driver hangs up on the hook of a nested harness.
	if _, err := link.Write(append(input, '\n')); err != nil || link.Decode(&reply) != nil {
		return harness.Reply{}
	}
	if reply.Plain {
		return plain(name, args, bytes.NewReader(input))
	}
	return reply
}

// readInput returns the harness's JSON, or an empty object.
func readInput(stdin io.Reader) []byte {
	var input json.RawMessage
	if json.NewDecoder(io.LimitReader(stdin, maxInputBytes)).Decode(&input) != nil {
		return []byte("{}")
	}
	return input
}
