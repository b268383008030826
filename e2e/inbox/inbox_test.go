// Package inbox tests the operator's inbox through the built binaries.
package inbox

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	testkit.Scripts(t, nil)
}
