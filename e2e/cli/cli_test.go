// Package cli tests what every st2 command shares: help, version and exit codes.
package cli

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }
