// Package sleep tests that idle agents are stopped and woken, on real processes.
package sleep

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }
