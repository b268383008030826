package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/shellword"
)

type initCmd struct {
	hostFlag
	Path    string      `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	Harness spec.Driver `help:"Declare a team for the Git checkout that you are in, on claude, codex, pi, opencode or omp." placeholder:"NAME"`
	Workers *int        `help:"How many workers the team has. Default: 2." placeholder:"N"`
	Model   string      `help:"The team's model." placeholder:"NAME"`
	Setup   string      `help:"A shell command to run once in each new worktree, such as npm ci." placeholder:"COMMAND"`
	Trust   bool        `help:"Make the harness trust the team's folders, without asking."`
	jsonFlag
}

func (initCmd) Help() string {
	return "With --harness it declares a lead that works here, and workers that each have a worktree and sleep when idle. " +
		"All may run st2's mail and job commands without asking. Without it, it declares a shell and a clock.\n\n" +
		"Example: st2 init --harness claude --workers 3 && st2 up -d"
}

func (c *initCmd) write(cat ops.Catalog) (ops.Initialized, error) {
	if c.Harness == "" && (c.Workers != nil || c.Model != "" || c.Setup != "" || c.Trust) {
		return ops.Initialized{}, usageError("--workers, --model, --setup and --trust require --harness")
	} else if c.Harness == "" {
		return cat.Init(context.Background())
	}
	here, err := os.Getwd()
	if err != nil {
		return ops.Initialized{}, err
	}
	ctx, stop := untilSignalled()
	defer stop()
	return cat.InitTeam(ctx, ops.TeamRequest{
		Checkout: here, Harness: c.Harness, Model: c.Model, Workers: *cmp.Or(c.Workers, new(2)), Setup: ops.Setup{Command: c.Setup, Output: os.Stderr},
		MayTrust: func(dirs []string) bool { return c.Trust || c.askTrust(ctx, dirs) },
	})
}

// askTrust is false wherever nobody can answer.
func (c *initCmd) askTrust(ctx context.Context, dirs []string) bool {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return false
	}
	fmt.Fprintf(os.Stderr, "The team works in:\n  %s\nIn a folder that it trusts, %s applies the repository's own settings and hooks.\nTrust these folders? [y/N] ",
		strings.Join(dirs, "\n  "), c.Harness)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}

func (c *initCmd) Run(g *globals) error {
	cat, err := g.author(c.Path, c.hostFlag)
	if err != nil {
		return err
	}
	made, err := c.write(cat)
	err = showPartial(c.jsonFlag, made, len(made.Written), err, func(out io.Writer, made ops.Initialized) {
		for _, path := range made.Written {
			fmt.Fprintln(out, "wrote", path)
		}
	})
	for _, note := range made.Notes {
		fmt.Fprintln(os.Stderr, note)
	}
	if err != nil || c.JSON {
		return err
	}
	up, ask := []string{"st2", "up", "-d"}, []string{"st2", "ask", "lead", "What you want done."}
	if g.Catalog+c.Path != "" {
		up, ask = append(up, cat.Root), append(ask, "--catalog", cat.Root)
	}
	if c.Host != "" {
		up, ask = append(up, "--host", string(c.Host)), append(ask, "--host", string(c.Host))
	}
	fmt.Println("Start the agents with:", shellword.Join(up))
	if c.Harness != "" {
		fmt.Println("Then give them work:  ", shellword.Join(ask))
	}
	return nil
}
