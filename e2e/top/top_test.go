// Package top tests st2 top in tmux.
package top

import (
	"os/exec"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	testkit.Scripts(t, nil)
}
