package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/internal/eval"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

type evalCmd struct {
	Path string `arg:"" name:"spec" help:"A .kdl file, or the folder that holds it."`
	hostFlag
	Keep    bool `help:"Keep the temporary catalog. So does setting ST2_EVAL_KEEP."`
	JSON    bool `help:"Print the result as JSON."`
	CleanUp bool `hidden:"" help:"End what the killed eval whose catalog this is has left."`
}

func (*evalCmd) Help() string {
	return `Runs the spec's steps and team in a temporary catalog, then its judges.

Example: st2 eval examples/evals/relay`
}

func (c *evalCmd) Run() error {
	path, err := scope.Catalog(c.Path)
	if err != nil {
		return err
	}
	if c.CleanUp {
		return eval.Cleanup(path, c.Keep)
	}
	file, err := single.Open(fsys.OS{}, path)
	if err != nil {
		return err
	}
	_, keep := os.LookupEnv("ST2_EVAL_KEEP")
	o := eval.Options{Host: c.Host, Keep: c.Keep || keep, Progress: os.Stdout}
	if c.JSON {
		o.Progress = os.Stderr
	}
	ctx, stop := untilSignalled()
	defer stop()
	result, err := eval.Run(ctx, file, o)
	if err != nil {
		return err
	}
	passed, failed := result.Score()
	pass := passed > 0 && failed == 0
	if c.JSON {
		err = printIndentedJSON(result)
	} else {
		printJudges(result, pass)
	}
	if !pass {
		return errors.New("VERDICT: FAIL")
	}
	return err
}

func printJudges(result eval.Result, pass bool) {
	var out strings.Builder
	if !result.Done {
		out.WriteString("(note: the team had not reported back when the time ran out)\n")
	}
	out.WriteString("\n== judges ==\n")
	for _, v := range result.Judges {
		word := "FAIL"
		if v.Signal {
			word = "SIGNAL"
		} else if v.Passed {
			word = "PASS"
		}
		fmt.Fprintf(&out, "  [%s] %s  (%s)\n", word, v.Name, v.Detail)
	}
	passed, failed := result.Score()
	fmt.Fprintf(&out, "SCORE: %d PASS / %d FAIL / %d gating judges\n", passed, failed, passed+failed)
	if pass {
		out.WriteString("VERDICT: PASS\n")
	}
	fmt.Print(out.String())
}
