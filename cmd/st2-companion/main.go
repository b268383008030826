// Command st2-companion runs DING, the drivers and the hooks. A host runs one or
// two for each agent, so it links only what they need. It hands every other
// command line, mistaken ones too, to the st2 beside it.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/cmd/internal/companion"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

type flags struct {
	Catalog string
	Host    spec.Host
	Ding    companion.Ding   `cmd:""`
	Driver  companion.Driver `cmd:""`
}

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
		return companion.RunHook(args), nil
	}
	scope.Anchor()
	environ.LeaveHarnessSession()
	var f flags
	ctx, err := kong.Must(&f, kong.NoDefaultHelp(), companion.ExactStrings()).Parse(args)
	switch host := scope.Host(f.Host); {
	case err != nil || catalog.CheckHost(host) != nil:
	case ctx.Selected().Name == "ding" && (f.Catalog == "" || f.Ding.Root == ""):
		return 0, f.Ding.Serve(f.Catalog, host)
	case ctx.Selected().Name == "driver" && f.Driver.Check() == nil:
		return f.Driver.Serve(f.Catalog, host)
	}
	return 0, becomeST2(args)
}

func becomeST2(args []string) error {
	self, err := os.Executable()
	st2 := filepath.Join(filepath.Dir(self), "st2")
	if err == nil {
		err = syscall.Exec(st2, append([]string{st2}, args...), os.Environ())
	}
	return fmt.Errorf("cannot run %s: %w", st2, err)
}
