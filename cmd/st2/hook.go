package main

import (
	"fmt"
	"os"

	"github.com/st2/st2/internal/harness/hook"
	"github.com/st2/st2/internal/harness/hooks"
)

// runHook is `st2 hook NAME [ARG]...`, which the hook files call. It bypasses
// the parser: some hooks run on every tool call, and to a harness the status of
// a usage error means "block this".
func runHook(name string, args []string) error {
	reply := hook.Run(hooks.Name(name), args, os.Stdin, os.Stdout)
	fmt.Print(reply.Stdout)
	fmt.Fprint(os.Stderr, reply.Stderr)
	return exitCode(reply.Exit)
}
