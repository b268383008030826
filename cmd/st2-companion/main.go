// Command st2-companion runs DING, the drivers and the hooks. A host runs one or
// two for each agent, so it links only what they need. It takes the command
// lines that st2 writes for it, and hands any other to the st2 beside it.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/st2/st2/cmd/internal/companion"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/collector"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

func main() {
	proc.Main()
	status, err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		status = 1
	}
	os.Exit(status)
}

func run(args []string) (status int, err error) {
	if companion.IsHook(args) {
		if name := hooks.Name(args[1]); name == hooks.ClaudeWake || name == hooks.ClaudeMCP { // These stay.
			collector.StartSmall()
		}
		return companion.RunHook(args), nil
	}
	l, ok := parseLaunch(args)
	if !ok {
		return 0, becomeST2(args)
	}
	collector.StartSmall()
	scope.Anchor()
	environ.LeaveHarnessSession()
	if l.ding != nil {
		return 0, l.ding.Serve(l.catalog, l.host)
	}
	return l.driver.Serve(l.catalog, l.host)
}

func becomeST2(args []string) error {
	self, err := os.Executable()
	st2 := filepath.Join(filepath.Dir(self), "st2")
	if err == nil {
		err = syscall.Exec(st2, append([]string{st2}, args...), os.Environ())
	}
	return fmt.Errorf("cannot run %s: %w", st2, err)
}
