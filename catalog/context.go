package catalog

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

// ProcessContext is the context in which this process would launch the tasks
// of the catalog at root. The root of the hooks stands in for their set, which
// matters only to files that are written: the Renderer knows it.
func ProcessContext(root string, settings spec.Settings) spec.Context {
	self, err := os.Executable()
	if err != nil {
		self = "st2"
	}
	// Without it, st2 does that work itself.
	companion, _ := exec.LookPath(filepath.Join(filepath.Dir(self), proc.Companion))
	return spec.Context{
		Catalog: root, PTYRoot: settings.EffectivePTYRoot(root, os.LookupEnv),
		HooksRoot: scope.Hooks(), HookSet: scope.Hooks(), Self: self, Companion: companion, Ambient: os.LookupEnv,
	}
}
