// Package eval runs a single-file spec's evaluation in a temporary catalog:
// the steps, then the team, then the judges. It leaves no process behind.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/version"
)

// Options say how to run an evaluation.
type Options struct {
	Host spec.Host
	// Keep leaves the temporary catalog in place.
	Keep     bool
	Progress io.Writer
}

// Result is an evaluation's outcome. Its JSON is what `st2 eval --json` prints.
type Result struct {
	// Done is false if the team had not finished when the time ran out.
	Done    bool      `json:"done"`
	Judges  []Verdict `json:"judges"`
	Timeout Duration  `json:"timeout"`
}

// Verdict is one judge's answer.
type Verdict struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
	Signal bool   `json:"signal"`
}

// Duration is a time span in the report.
type Duration struct {
	Secs  int64 `json:"secs"`
	Nanos int64 `json:"nanos"`
}

// Score counts the scored judges.
func (r Result) Score() (passed, failed int) {
	for _, v := range r.Judges {
		switch {
		case v.Signal:
		case v.Passed:
			passed++
		default:
			failed++
		}
	}
	return passed, failed
}

// run is one evaluation in progress.
type run struct {
	Options
	file *single.File
	spec *single.Eval
	// root is the temporary catalog, and busRoot holds the flat mailboxes.
	root, busRoot string
	// base is the environment of steps and judges; exits, what finished steps add to it.
	base, exits []string
	// groups holds the steps' and judges' groups that have outlived their leader.
	groups []group
	team   team
}

// Run evaluates a spec. It changes this process's environment to the evaluation's.
func Run(ctx context.Context, file *single.File, o Options) (result Result, err error) {
	if file.Eval == nil {
		return result, fmt.Errorf("%s has no eval block; `st2 up` runs its agents", file.Path)
	}
	r := &run{Options: o, file: file, spec: file.Eval}
	r.Host = scope.Host(cmp.Or(o.Host, file.Host))
	if r.root, err = makeCatalog(); err != nil {
		return result, fmt.Errorf("cannot create the temporary catalog: %w", err)
	}
	guardian, err := r.guard()
	if err != nil {
		return result, errors.Join(err, os.Remove(r.root))
	}
	defer func() {
		err = errors.Join(err, r.endGroups(), Cleanup(r.root, r.Keep))
		guardian.Dismiss()
		if r.Keep {
			fmt.Fprintln(r.Progress, "catalog preserved (--keep):", r.root)
		}
	}()
	if result, err = r.evaluate(ctx); ctx.Err() != nil {
		err = fmt.Errorf("the eval was interrupted: %w", context.Cause(ctx))
	}
	return result, err
}

// makeCatalog keeps the path short, since sockets are made several folders below it.
func makeCatalog() (string, error) {
	temp, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		return "", err
	}
	root := filepath.Join(temp, "st2e-"+strconv.Itoa(os.Getpid()))
	if err := os.Mkdir(root, 0o700); !errors.Is(err, fs.ErrExist) {
		return root, err
	}
	return os.MkdirTemp(temp, filepath.Base(root)+"-") // An earlier run with this PID was kept.
}

// guard starts the process that cleans up if this one is killed.
func (r *run) guard() (*proc.Guardian, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	argv := []string{self, "eval", r.root, "--clean-up"}
	if r.Keep {
		argv = append(argv, "--keep")
	}
	return proc.Guard(proc.ID{}, proc.Command{Argv: argv, Dir: "/"})
}

func (r *run) say(format string, args ...any) { fmt.Fprintf(r.Progress, "== "+format+" ==\n", args...) }

func (r *run) evaluate(ctx context.Context) (Result, error) {
	limit := r.spec.MaxTimeout
	result := Result{Done: true, Judges: []Verdict{}, Timeout: Duration{Secs: int64(limit / time.Second), Nanos: int64(limit % time.Second)}}
	if err := r.prepare(); err != nil {
		return result, err
	}
	for _, step := range r.spec.Steps {
		code, err := r.step(ctx, step)
		if err != nil {
			return result, err
		}
		if !step.AllowNonzero {
			result.Judges = append(result.Judges, Verdict{Name: "step:" + step.Label + " exit 0", Passed: code == 0, Detail: fmt.Sprint("exit ", code)})
		}
	}
	if len(r.file.Agents)+len(r.spec.Agents) > 0 || r.spec.Canonical {
		var err error
		if result.Done, err = r.runTeam(ctx); err != nil {
			return result, err
		}
	}
	if r.spec.Canonical {
		v := Verdict{Name: "canonical team completion", Passed: result.Done, Detail: "the team reported back"}
		if !v.Passed {
			v.Detail = fmt.Sprint("no report within ", spec.FormatDuration(limit))
		}
		result.Judges = append(result.Judges, v)
	}
	for _, judge := range r.spec.Judges {
		if ctx.Err() == nil {
			passed, detail := r.judge(ctx, judge)
			result.Judges = append(result.Judges, Verdict{Name: judge.Name, Passed: passed, Detail: detail, Signal: judge.Signal})
		}
	}
	return result, nil
}

func (r *run) prepare() error {
	if err := enter(r.root); err != nil {
		return err
	}
	name, value := mark(r.root)
	if err := os.Setenv(name, value); err != nil {
		return err
	}
	r.base, r.busRoot = os.Environ(), BusRoot(r.file, r.root)
	if r.spec.Copy != "" {
		if err := copyWorld(inside(r.file.Dir, r.spec.Copy), r.root); err != nil {
			return fmt.Errorf("cannot copy %s: %w", r.spec.Copy, err)
		}
	}
	// The state folder is private, so the user's hooks are found only through $ST_HOOKS.
	if os.Getenv(spec.EnvHooks) == "" {
		if _, err := hooks.Install(fsys.OS{}, scope.Hooks(), version.Current(), hooks.UpgradeOnly); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(r.runsDir(), 0o755), os.MkdirAll(r.logsDir(), 0o755))
}

func (r *run) runsDir() string { return filepath.Join(r.root, ".runs") }
func (r *run) logsDir() string { return filepath.Join(r.root, catalog.LogsDir) }

// inside takes a relative path from dir.
func inside(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
