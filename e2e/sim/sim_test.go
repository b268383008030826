// Package sim tests the command st2 sim.
package sim

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }
