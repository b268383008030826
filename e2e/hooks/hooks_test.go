// Package hooks tests the hook sets, and the hooks of agents that have no driver.
package hooks

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }
