// Package operating tests the commands that examine, explain and mend a running fleet.
package operating

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }
