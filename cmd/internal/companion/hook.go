package companion

import (
	"fmt"
	"os"
	"strings"

	"github.com/st2/st2/internal/harness/hook"
	"github.com/st2/st2/internal/harness/hooks"
)

// IsHook tells `hook NAME [ARG]...`, which the hook files call, from a slip for `hooks`.
func IsHook(args []string) bool {
	return len(args) > 1 && args[0] == "hook" && strings.Index(args[1], "-") > 0 // As in claude-observe.
}

// RunHook returns its exit status. It bypasses the parser: some hooks run on
// every tool call, and to a harness the status of a usage error means "block this".
func RunHook(args []string) int {
	reply := hook.Run(hooks.Name(args[1]), args[2:], os.Stdin, os.Stdout)
	fmt.Print(reply.Stdout)
	fmt.Fprint(os.Stderr, reply.Stderr)
	return reply.Exit
}
