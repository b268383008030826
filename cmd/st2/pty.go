package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/scope"
)

type ptyCmd struct {
	Args []string `arg:"" optional:"" sep:"none" help:"Passed to pty as they are."`
}

func (ptyCmd) Help() string {
	return "attach, peek and send also take an agent's address.\n\nExample: st2 pty peek lead"
}

func (c *ptyCmd) Run(g *globals) error {
	path, err := exec.LookPath("pty")
	if self, selfErr := os.Executable(); err != nil && selfErr == nil {
		path, err = exec.LookPath(filepath.Join(filepath.Dir(self), "pty"))
	}
	if err != nil {
		return errors.New("cannot find pty on PATH or beside st2")
	}
	args, v, err := inCatalog(g, c.Args)
	if err == nil {
		args, err = ops.PTYArguments(scope.NewScope(v.Catalog, scope.Host("")), v.PTYRoot, args)
	}
	if err != nil {
		return err
	}
	return become(path, args, v)
}

type shellCmd struct {
	Args []string `arg:"" optional:"" sep:"none" help:"Passed to $SHELL as they are."`
}

func (shellCmd) Help() string { return "Example: st2 shell -c 'pty list'" }

func (c *shellCmd) Run(g *globals, ctx *kong.Context) error {
	if slices.Equal(c.Args, []string{"--help"}) {
		defer ctx.Exit(0)
		return ctx.PrintUsage(false)
	}
	path, err := exec.LookPath(cmp.Or(os.Getenv("SHELL"), "sh"))
	if err != nil {
		return fmt.Errorf("cannot start the shell: %w", err)
	}
	args, v, err := inCatalog(g, c.Args)
	if err != nil {
		return err
	}
	return become(path, args, v)
}

// inCatalog takes a leading --catalog from another program's arguments, and finds that catalog's variables.
func inCatalog(g *globals, args []string) (rest []string, v ops.Variables, err error) {
	// The last arguments are taken anew, because kong mends bytes that are not UTF-8.
	args = os.Args[len(os.Args)-len(args):]
	switch {
	case len(args) > 0 && strings.HasPrefix(args[0], "--catalog="):
		g.Catalog, args = strings.TrimPrefix(args[0], "--catalog="), args[1:]
	case len(args) == 1 && args[0] == "--catalog":
		return nil, v, usageError("--catalog needs a path")
	case len(args) > 1 && args[0] == "--catalog":
		g.Catalog, args = args[1], args[2:]
	}
	root, err := g.catalog("")
	if err == nil {
		v, err = ops.Env(root)
	}
	return args, v, err
}

// become replaces st2 with a program that has the catalog's variables.
func become(path string, args []string, v ops.Variables) error {
	err := errors.Join(os.Setenv("CATALOG", v.Catalog), os.Setenv("ST_ROOT", v.BusRoot), os.Setenv("PTY_ROOT", v.PTYRoot))
	if err == nil {
		err = syscall.Exec(path, append([]string{path}, args...), os.Environ())
	}
	return fmt.Errorf("cannot run %s: %w", path, err)
}
