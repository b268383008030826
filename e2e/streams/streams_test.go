// Package streams tests streams and schedules through the built binaries.
package streams

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples/streams")
	if err != nil {
		t.Fatal(err)
	}
	testkit.Scripts(t, testkit.ScriptCommands{
		"example": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(ts.Exec("cp", filepath.Join(examples, args[0]), args[1]))
		},
	})
}
