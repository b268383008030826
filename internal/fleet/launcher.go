package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Launcher is the process that would make the next launch: the resident
// supervisor, or without one this process. Declarations take their variables
// from it, so a shell with another $PATH must not judge them by its own.
type Launcher struct {
	Env     []string
	context spec.Context
}

func (r *reading) findLauncher() Launcher {
	l := Launcher{Env: os.Environ(), context: r.reader.Context}
	l.context.PTYRoot = r.PTYRoot
	resident := r.Supervisor
	if !resident.Running || resident.PID == os.Getpid() {
		return l
	}
	theirs := slices.DeleteFunc(proc.StartEnv(resident.PID), func(entry string) bool { return !strings.Contains(entry, "=") })
	if len(theirs) == 0 {
		return l
	}
	// A supervisor that is started without a home finds it by itself.
	l.Env = environ.Overlay([]string{"HOME=" + environ.Home()}, nil, theirs)
	var vars spec.Pairs
	for _, entry := range l.Env {
		name, value, _ := strings.Cut(entry, "=")
		vars.Set(name, value)
	}
	l.context.Ambient = vars.Get
	value, _ := vars.Get(spec.EnvHooks)
	// A relative one was anchored in a folder that is not known here.
	if root := scope.HooksGiven(value); filepath.IsAbs(root) {
		l.context.HooksRoot, l.context.HookSet = root, hooks.SetDir(root)
	}
	return l
}

// Lower works out the launch that a task would get now.
func (l Launcher) Lower(t messages.Target) (spec.Launch, error) {
	return spec.Lower(t.Agent, t.Task, l.context)
}
