package client

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// MaxDisplayName is in characters.
const MaxDisplayName = 160

// Prepare checks and completes a definition, and works out the environment
// that its program gets.
func Prepare(d store.Definition, inherit []string) (store.Definition, []string, error) {
	d.Program = cmp.Or(d.Program, d.Command)
	d.Args = append([]string{}, d.Args...)
	d.DisplayCommand = strings.Join(append([]string{d.Program}, d.Args...), " ")
	if !(wire.Size{Rows: d.Rows, Cols: d.Cols}).Valid() {
		d.Rows, d.Cols = wire.DefaultSize.Rows, wire.DefaultSize.Cols
	}
	var err error
	if d.DisplayName, err = cleanDisplayName(d.DisplayName); err != nil {
		return d, nil, err
	}
	if d.Cwd, err = filepath.Abs(d.Cwd); err != nil || !isFolder(d.Cwd) {
		return d, nil, store.Fail(store.ErrNoFolder, "Working directory does not exist: %s", d.Cwd)
	}
	d.EnvFiles = slices.Clone(d.EnvFiles)
	for i, path := range d.EnvFiles {
		if d.EnvFiles[i], err = filepath.Abs(path); err != nil {
			return d, nil, err
		}
	}
	env, err := environment(d, inherit)
	if err != nil {
		return d, nil, err
	}
	if hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }; hasNUL(d.DisplayCommand) || slices.ContainsFunc(env, hasNUL) {
		return d, nil, store.Fail(store.ErrInvalid, "cannot pass a NUL byte in an argument or a variable")
	}
	// A stored path stands while it works, since a restart may come from a shell with another PATH.
	if !isProgram(d.Command) {
		if d.Command = lookPath(d.Program, d.Cwd, getEnv(env, "PATH")); d.Command == "" {
			return d, nil, store.Fail(store.ErrNoProgram, "Command not found: %s", d.Program)
		}
	}
	return d, env, nil
}

func cleanDisplayName(name string) (string, error) {
	name = strings.TrimSpace(name)
	breaksLine := func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }
	if utf8.RuneCountInString(name) > MaxDisplayName || strings.ContainsFunc(name, breaksLine) {
		return "", store.Fail(store.ErrInvalid, "cannot use that display name: it must be one line of at most %d characters", MaxDisplayName)
	}
	return name, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isProgram(path string) bool {
	return path != "" && unix.Access(path, unix.X_OK) == nil && !isFolder(path)
}

// lookPath searches as the child would: on its PATH and from its folder.
func lookPath(program, cwd, path string) string {
	folders := filepath.SplitList(cmp.Or(path, "/usr/local/bin:/usr/bin:/bin"))
	if strings.Contains(program, "/") {
		folders = []string{""}
	}
	for _, folder := range folders {
		candidate := filepath.Join(folder, program)
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(cwd, candidate)
		}
		if isProgram(candidate) {
			return candidate
		}
	}
	return ""
}

var keptInIsolation = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "COLORTERM", "LANG", "TZ", "PWD", "TMPDIR", "PTY_ROOT"}

func environment(d store.Definition, inherit []string) ([]string, error) {
	env := slices.DeleteFunc(slices.Clone(inherit), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		isolated := d.IsolateEnv && !slices.Contains(keptInIsolation, key) && !strings.HasPrefix(key, "LC_")
		return isolated || slices.Contains(d.UnsetEnv, key) || key == proc.EnvLaunch || key == proc.EnvExecTask
	})
	var set []string
	if getEnv(env, "PWD") != "" {
		set = append(set, "PWD="+d.Cwd)
	}
	fromFiles, err := proc.ReadEnvFiles(d.EnvFiles)
	if err != nil {
		return nil, store.Fail(store.ErrInvalid, "%v", err)
	}
	set = append(set, fromFiles...)
	for _, key := range slices.Sorted(maps.Keys(d.ExtraEnv)) {
		if key == "" || strings.Contains(key, "=") {
			return nil, store.Fail(store.ErrInvalid, "cannot use %q as the name of a variable", key)
		}
		set = append(set, key+"="+d.ExtraEnv[key])
	}
	env = environ.Overlay(env, nil, set)
	if getEnv(env, "TERM") == "" {
		env = environ.Overlay(env, nil, []string{"TERM=xterm-256color"})
	}
	// The holder sets these two.
	return environ.Overlay(env, []string{"PTY_SESSION", "PTY_SESSION_GENERATION"}, nil), nil
}

func getEnv(env []string, key string) string {
	for _, entry := range env {
		if k, value, _ := strings.Cut(entry, "="); k == key {
			return value
		}
	}
	return ""
}
