package proc

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/environ"
)

// A process shows the launch that it comes from in the environment that it was
// started with. That holds in any group or session, and after its parent has gone.
const (
	// EnvLaunch names an exec task's launch. It overrides EnvGeneration, which a
	// task inherits from the terminal that its supervisor was started in.
	EnvLaunch = "ST_LAUNCH"
	// EnvGeneration names a terminal session's launch.
	EnvGeneration = "PTY_SESSION_GENERATION"
	// EnvExecTask names an exec task, whichever launch it is.
	EnvExecTask = "ST_EXEC_TASK"
	// NoLaunch, as the value of EnvLaunch, means that no launch may claim the process.
	NoLaunch = "none"
	// HolderArg, as the only argument, makes pty a holder.
	HolderArg = "--holder"
)

// Mark is the launch that a process comes from. The zero value says nothing.
type Mark struct {
	// Launch is the value of EnvLaunch. The rest describes a terminal, and is then empty.
	Launch                             string
	Generation, Session, Root, Catalog string
}

// markOf reads a process's own mark. A holder serves its session, whoever started it.
func markOf(pid int) Mark {
	args := startArgs(pid)
	// In the middle of an exec a process has neither arguments nor environment.
	for try := 0; len(args) == 0 && try < 20; try++ {
		if s, err := readStatus(pid); err != nil || s.dead {
			return Mark{}
		}
		time.Sleep(time.Millisecond)
		args = startArgs(pid)
	}
	if isHolder(args) {
		return Mark{Launch: NoLaunch}
	}
	return MarkIn(StartEnv(pid))
}

// IsHolder reports whether the process is one of pty's holders.
func (id ID) IsHolder() bool { return isHolder(startArgs(id.PID)) }

func isHolder(args []byte) bool { return bytes.HasSuffix(args, []byte("\x00"+HolderArg+"\x00")) }

// MarkIn reads the mark in an environment.
func MarkIn(env []string) Mark {
	get := func(name string) string {
		if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }); i >= 0 {
			return env[i][len(name)+1:]
		}
		return ""
	}
	switch launch, generation := get(EnvLaunch), get(EnvGeneration); {
	case launch != "" || generation == "":
		return Mark{Launch: launch}
	case get(EnvExecTask) != "":
		return Mark{Launch: NoLaunch} // An exec task with no mark, or a terminal that one started.
	default:
		return Mark{Generation: generation, Session: get("PTY_SESSION"), Root: get("PTY_ROOT"), Catalog: get("CATALOG")}
	}
}

// Disowned returns env for a process that must outlive the launch that starts it.
func Disowned(env []string) []string {
	return environ.Overlay(env, nil, []string{EnvLaunch + "=" + NoLaunch})
}

// Disown takes this process out of the launch that it was started from, if any.
// Only an exec changes the environment that others see, so it starts again.
func Disown() {
	Unstamp()
	if mark := MarkIn(os.Environ()); mark == (Mark{}) || mark.Launch == NoLaunch {
		return
	}
	if self, err := os.Executable(); err == nil {
		_ = syscall.Exec(self, os.Args, Disowned(os.Environ())) // Failing that, it ends with that launch.
	}
}
