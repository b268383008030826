package eval

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/environ"
)

// enter points this process, and so all that it starts, at a temporary catalog.
func enter(root string) error {
	return errors.Join(
		os.Setenv(spec.EnvCatalog, root),
		os.Setenv(spec.EnvPTYRoot, filepath.Join(root, catalog.PTYDir)),
		os.Setenv("XDG_STATE_HOME", filepath.Join(root, "state")),
		findSelfFirst(),
	)
}

// findSelfFirst makes `st2` on the PATH this very program.
func findSelfFirst() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, path := filepath.Dir(self), os.Getenv("PATH")
	if first, _, _ := strings.Cut(path, ":"); first == dir {
		return nil
	}
	return os.Setenv("PATH", dir+":"+path)
}

// PrepareForAgents readies this process's environment for a spec's agents to
// inherit. A harness behaves differently when it thinks that it is nested in another.
func PrepareForAgents() error {
	environ.LeaveHarnessSession()
	errs := []error{findSelfFirst()}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "CLAUDE_CODE_") || strings.HasPrefix(name, "CODEX_") {
			errs = append(errs, os.Unsetenv(name))
		}
	}
	return errors.Join(errs...)
}

func variables(root string) spec.Lookup {
	return spec.Context{Catalog: root, Ambient: os.LookupEnv}.Vars()
}

// BusRoot is the folder of a spec's mailboxes, when root serves as its catalog.
func BusRoot(file *single.File, root string) string {
	moved, _ := file.Env.Get(spec.EnvBusRoot)
	return inside(root, spec.Expand(moved, variables(root)))
}

// mark is the variable that every process of an evaluation inherits, however
// it detaches. Each evaluation has its own name, so that they can nest.
func mark(root string) (name, value string) {
	return "ST2_EVAL_" + variableName(strings.TrimPrefix(filepath.Base(root), "st2e-")), root
}

// variableName replaces each character that is no ASCII letter or digit.
func variableName(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, text)
}
