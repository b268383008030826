package main

import (
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
)

// namesNoCommand reports a command line that at most selects a catalog and a host.
func namesNoCommand(args []string) bool {
	for len(args) > 0 {
		flag, _, joined := strings.Cut(args[0], "=")
		if flag != "--catalog" && flag != "--host" || !joined && len(args) == 1 {
			return false
		}
		if args = args[1:]; !joined {
			args = args[1:]
		}
	}
	return true
}

// overview is a bare st2.
func overview(args []string) error {
	var flags struct {
		globals
		hostFlag
	}
	if _, err := kong.Must(&flags).Parse(args); err != nil {
		return usageError(err.Error() + " (see --help)")
	}
	scope, err := flags.scope("", flags.hostFlag)
	if err != nil {
		return err
	}
	s := fleet.Read(scope, fleet.Query{Mail: true})
	switch _, err := os.Stat(scope.Catalog); {
	case os.IsNotExist(err) || len(s.Agents)+len(s.Errors) == 0:
		return printBuffered(func(out io.Writer) { view.Welcome(out, scope.Catalog) })
	case s.Catalog == nil:
		return s.Err
	}
	return printBuffered(func(out io.Writer) { view.Overview(out, s, wantsColour()) })
}
