// Command st2 keeps a declared fleet of coding agents running. This package
// holds flags and printing; the rules live in the packages that it calls.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/cmd/internal/companion"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// usageError is a mistake in the command line that kong cannot see.
type usageError = ops.Invalid

// exitCode ends the program with that status and no further message.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// lasting names the commands that stay, and so count for their memory.
var lasting = []string{"up", "top", "web", "ding", "driver", "eval"}

// supervising names the commands that may stop the very task that they were started from.
var supervising = []string{"up", "down", "replace"}

func main() {
	proc.Main()
	os.Exit(report(run(os.Args[1:])))
}

func run(args []string) error {
	if len(args) == 1 && (args[0] == "--version" || args[0] == "-V") {
		return printVersion()
	}
	if companion.IsHook(args) {
		return exitCode(companion.RunHook(args))
	}
	if len(args) > 1 && args[0] == "__complete" {
		return printCompletions(args[1:])
	}
	scope.Anchor()
	environ.LeaveHarnessSession()
	if namesNoCommand(args) {
		return overview(args)
	}
	var g globals
	// Help is buffered so that it leaves in one write: callers pipe it into grep -q.
	var help bytes.Buffer
	parser := newParser(&g, commandsFor(args), kong.Writers(&help, os.Stderr), kong.Exit(func(code int) {
		_, _ = os.Stdout.Write(bytes.ReplaceAll(help.Bytes(), []byte("=<"), []byte(" <"))) // As in --task <TASK>.
		os.Exit(code)
	}))
	ctx, err := parser.Parse(args)
	if err != nil {
		return usageError(err.Error() + " (see --help)")
	}
	verb, _, _ := strings.Cut(ctx.Command(), " ")
	if slices.Contains(supervising, verb) {
		proc.Disown()
	}
	if !slices.Contains(lasting, verb) {
		// Most of what a short command loads lives until its exit, so collecting early gains nothing.
		debug.SetGCPercent(400)
	}
	return ctx.Run(&g)
}

func newParser(g *globals, list []command, extra ...kong.Option) *kong.Kong {
	options := []kong.Option{
		kong.Name("st2"),
		kong.Description("Keeps a declared fleet of coding agents running.\n\nExample: st2 init && st2 up"),
		kong.KindMapper(reflect.String, kong.MapperFunc(exactString)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	}
	for _, c := range list {
		options = append(options, kong.DynamicCommand(c.name, c.help, string(c.group), c.flags, c.tags()...))
	}
	return kong.Must(g, append(options, extra...)...)
}

// commandsFor returns only the command that args start with, if they do:
// building kong's model of all of them would cost more than most commands.
func commandsFor(args []string) []command {
	all := commands()
	if len(args) > 1 && args[0] == "--catalog" {
		args = args[2:]
	}
	if len(args) > 0 {
		if i := slices.IndexFunc(all, func(c command) bool { return c.name == args[0] }); i >= 0 {
			return all[i : i+1]
		}
	}
	return all
}

func report(err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	fmt.Fprintln(os.Stderr, "Error:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailure
}
