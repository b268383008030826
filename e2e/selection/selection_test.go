// Package selection tests commands that let the resident supervisor name the declarations to read.
package selection

import (
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }
