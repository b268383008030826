// Package catalog tests the commands that read a catalog, and st2 init.
package catalog

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }
