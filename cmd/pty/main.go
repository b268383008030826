// Command pty runs programs in terminals that outlive their launcher. This
// package holds flags and printing; the rules live under ptyd.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/ptyd"
	"github.com/st2/st2/ptyd/store"
)

// exitCode ends the program with that status and no further message.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() {
	if len(os.Args) == 2 && os.Args[1] == store.HolderArg {
		os.Exit(ptyd.Main())
	}
	err := run(os.Args[1:])
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// command is one word of the command line.
type command struct {
	name, alias, help string
	// flags points to the command's kong struct.
	flags any
}

func commands() []command {
	return []command{
		{"run", "", "Start a program in a new session.", &runCmd{}},
		{"attach", "a", "Join a session. Ctrl+\\ detaches.", &attachCmd{}},
		{"list", "ls", "List the sessions.", &listCmd{}},
		{"peek", "", "Print a session's screen.", &peekCmd{}},
		{"send", "", "Type into a session.", &sendCmd{}},
		{"draft", "", "Say whether a line is half typed in a session.", &draftCmd{}},
		{"stats", "", "Show live figures of sessions.", &statsCmd{}},
		{"kill", "", "Stop a session and keep its record.", &killCmd{}},
		{"restart", "", "Start a session's program again.", &restartCmd{}},
		{"rm", "remove", "Delete a dead session.", &rmCmd{}},
		{"tag", "", "Show or change a session's tags.", &tagCmd{}},
		{"rename", "", "Show or change a session's display name.", &renameCmd{}},
		{"metadata", "", "Change the display name and tags in one step.", &metadataCmd{}},
		{"events", "", "Follow what happens in sessions.", &eventsCmd{}},
		{"emit", "", "Add an event of your own.", &emitCmd{}},
		{"remote-serve", "", "Serve these sessions to other machines.", &remoteServeCmd{}},
		{"version", "", "Print the version.", &versionCmd{}},
	}
}

// commandsFor returns only the command that args start with, if they do:
// building kong's model of all of them would cost more than most commands.
func commandsFor(args []string) []command {
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == args[0] }); i >= 0 {
		return all[i : i+1]
	}
	return all
}

func run(args []string) error {
	switch {
	case len(args) == 0, args[0] == "help":
		args = append(args[min(len(args), 1):], "--help")
	case args[0] == "--version", args[0] == "-v", args[0] == "-V":
		args[0] = "version"
	}
	// Help is buffered so that it leaves in one write: callers pipe it into grep -q.
	var help bytes.Buffer
	var g globals
	ctx, err := newParser(&g, commandsFor(args), kong.Writers(&help, os.Stderr), kong.Exit(func(code int) {
		_, _ = os.Stdout.Write(help.Bytes())
		os.Exit(code)
	})).Parse(args)
	if err != nil {
		return fmt.Errorf("%w; see pty --help", err)
	}
	if err := g.export(); err != nil {
		return err
	}
	return ctx.Run(&g)
}

func newParser(g *globals, list []command, extra ...kong.Option) *kong.Kong {
	options := []kong.Option{
		kong.Name("pty"),
		kong.Description("Runs programs in terminals that outlive their launcher.\n\nExample: pty run -d --id web -- npm start && pty attach web"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.WithHyphenPrefixedParameters(true),
		kong.KindMapper(reflect.String, kong.MapperFunc(exactString)),
	}
	for _, c := range list {
		var tags []string
		if c.alias != "" {
			tags = []string{`aliases:"` + c.alias + `"`}
		}
		options = append(options, kong.DynamicCommand(c.name, c.help, "", c.flags, tags...))
	}
	return kong.Must(g, append(options, extra...)...)
}

// exactString takes any word. Kong's own mapper mends bytes that are not UTF-8,
// and refuses a repeated flag's value that starts with a hyphen.
func exactString(ctx *kong.DecodeContext, target reflect.Value) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("a value is missing")
	}
	target.SetString(token.String())
	return nil
}
