// Package bus tests mail, agent state and DING through the built binaries.
package bus

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) {
	t.Parallel() // One script waits out a 15 s retry.
	testkit.Scripts(t, nil)
}
