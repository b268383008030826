package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/st2/st2/ptyd/attach"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

type runCmd struct {
	Detach        bool     `short:"d" help:"Do not attach."`
	ID            string   `name:"id" help:"The session's id. Default: 8 random characters."`
	Name          string   `xor:"name" placeholder:"LABEL" help:"The display name. Default: made of the folder and the program."`
	NoDisplayName bool     `xor:"name" help:"Give it no display name."`
	Cwd           string   `placeholder:"DIR" help:"The working directory."`
	Tag           []string `sep:"none" placeholder:"K=V" help:"Set a tag. keep=true keeps the record after the exit."`
	Env           []string `sep:"none" placeholder:"K=V" help:"Set a variable. The value is stored in the record."`
	EnvFile       []string `sep:"none" placeholder:"PATH" help:"Read variables from a file at each start. Only the path is stored."`
	UnsetEnv      []string `sep:"none" placeholder:"K" help:"Do not inherit a variable."`
	IsolateEnv    bool     `help:"Inherit only PATH, HOME, the locale and the like."`
	Attach        bool     `short:"a" help:"If the session is already running, attach to it."`
	Ephemeral     bool     `short:"e" help:"Delete the record at the exit, even after a kill."`
	Force         bool     `help:"Start a session even from inside another."`
	Command       []string `arg:"" passthrough:"partial" sep:"none" help:"The program and its arguments, after --."`
}

func (*runCmd) Help() string { return "Example: pty run -d --id web --tag keep=true -- npm start" }

func (c *runCmd) Run(g *globals) error {
	d, err := c.definition()
	if err != nil {
		return err
	}
	if enclosingSession() != "" && !c.Detach && !c.Force {
		return runDirectly(d)
	}
	o := client.Options{ID: c.ID, Definition: d}
	if c.Attach {
		if s, err := g.client().Get(c.ID); err == nil && s.Status.Dead() {
			if err := client.EndSurvivors(s); err != nil {
				return err
			}
			o.Replace = &s.Generation
		}
	}
	terminal := &attach.Terminal{}
	if !c.Detach {
		terminal.Describe(g.client().Root)
	}
	s, err := g.client().Create(context.Background(), o)
	switch {
	case c.Attach && errors.Is(err, store.ErrInUse):
		s.ID = c.ID
		fmt.Printf("Session %q is already running.\n", s.ID)
	case err != nil:
		return err
	default:
		fmt.Printf("Session %q created.\n", s.ID)
	}
	if c.Detach {
		return nil
	}
	return attachLocally(g, s.ID, attach.Options{Terminal: terminal})
}

func (c *runCmd) definition() (d store.Definition, err error) {
	argv := c.Command
	if argv[0] == "--" {
		argv = argv[1:]
	}
	if len(argv) == 0 {
		return d, errors.New("cannot run nothing: name a program after --")
	}
	d = store.Definition{
		Program: argv[0], Args: argv[1:], Cwd: c.Cwd, DisplayName: c.Name,
		UnsetEnv: c.UnsetEnv, EnvFiles: c.EnvFile, IsolateEnv: c.IsolateEnv, Ephemeral: c.Ephemeral,
	}
	if cols, rows, err := term.GetSize(syscall.Stdout); err == nil {
		d.Rows, d.Cols = uint16(rows), uint16(cols)
	}
	if c.Name == "" && !c.NoDisplayName {
		d.DisplayName = defaultName(c.Cwd, argv)
	}
	if d.Tags, err = pairs("tag", c.Tag); err != nil {
		return d, err
	}
	d.ExtraEnv, err = pairs("variable", c.Env)
	return d, err
}

// defaultName is <folder>-<program>, and the first argument that is no flag if it is short.
func defaultName(cwd string, argv []string) string {
	const longestArgument = 30
	folder, _ := filepath.Abs(cwd)
	name := filepath.Base(folder) + "-" + filepath.Base(argv[0])
	for _, arg := range argv[1:] {
		if !strings.HasPrefix(arg, "-") {
			if arg != "" && len(arg) <= longestArgument && !strings.Contains(arg, " ") {
				name += "-" + filepath.Base(arg)
			}
			break
		}
	}
	runes := []rune(strings.Join(strings.Fields(printable(name)), "-"))
	return string(runes[:min(len(runes), client.MaxDisplayName)])
}

// runDirectly becomes the program, in the session that we are already in.
func runDirectly(d store.Definition) error {
	d, env, err := client.Prepare(d, os.Environ())
	if err != nil {
		return err
	}
	for _, key := range []string{"PTY_SESSION", "PTY_SESSION_GENERATION"} {
		env = append(env, key+"="+os.Getenv(key))
	}
	fmt.Fprintf(os.Stderr, "Already inside pty session %q, running directly.\n", enclosingSession())
	if err = os.Chdir(d.Cwd); err == nil {
		err = syscall.Exec(d.Command, append([]string{d.Program}, d.Args...), env)
	}
	return fmt.Errorf("cannot run %s: %w", d.Program, err)
}
