// Package bus tests mail, agent state and DING through the built binaries.
package bus

import (
	"testing"

	"github.com/st2/st2/internal/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }
