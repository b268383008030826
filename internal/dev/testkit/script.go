package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// ScriptCommands are a package's own testscript commands, by name.
type ScriptCommands map[string]func(ts *testscript.TestScript, neg bool, args []string)

// Scripts runs testdata/*.txtar, each in a Home of its own with $CATALOG at
// $WORK/cat. Beyond testscript's commands, a script can use:
//
//	eventually SHELL   wait until `sh -c SHELL` succeeds
//	capture NAME       set $NAME to the last command's trimmed stdout
//	status N CMD...    run CMD and require exit status N
//
// The condition [tmpfs] holds where `unshare -Urm` may mount one.
func Scripts(t *testing.T, own ScriptCommands) {
	t.Helper()
	bin := Bin(t)
	commands := ScriptCommands{"eventually": eventually, "capture": capture, "status": status}
	for name, run := range own {
		commands[name] = run
	}
	// A short root leaves room for socket paths.
	root, err := os.MkdirTemp("", "st2s") //nolint:usetesting // As above.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	testscript.Run(t, testscript.Params{
		Dir: "testdata", WorkdirRoot: root, Cmds: commands, RequireExplicitExec: true, Condition: condition,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environ(bin, env.WorkDir)...)
			env.Defer(func() { sweep(env.WorkDir) })
			return os.MkdirAll(filepath.Join(env.WorkDir, "cat"), 0o755)
		},
	})
}

func condition(name string) (bool, error) {
	if name != "tmpfs" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return exec.Command("unshare", "-Urm", "mount", "-t", "tmpfs", "tmpfs", os.TempDir()).Run() == nil, nil
}
