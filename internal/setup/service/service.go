// Package service runs the supervisor as a systemd user service.
package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/drivers"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

// Name is the unit's.
const Name = "st2.service"

const helperLimit = 2 * time.Minute

// Unit is what the service runs. An empty Host or PTYRoot is left to st2 up.
type Unit struct {
	Binary, Catalog, PTYRoot string
	Host                     spec.Host
	MemoryMB                 uint
}

// Path is the unit's file.
func Path() (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "systemd", "user", Name), err
}

func (u Unit) environment() (env spec.Pairs) {
	path := filepath.SplitList(os.Getenv("PATH"))
	if dir := filepath.Dir(u.Binary); !slices.Contains(path, dir) {
		path = slices.Insert(path, 0, dir)
	}
	env.Set("PATH", strings.Join(path, ":"))
	if u.PTYRoot != "" {
		env.Set(spec.EnvPTYRoot, u.PTYRoot)
	}
	// With another state folder, the service would not find the tasks that already run.
	names := []string{"XDG_STATE_HOME", spec.EnvHooks}
	for _, driver := range spec.Drivers() {
		names = append(names, drivers.Of(driver).Homes...)
	}
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			env.Set(name, value)
		}
	}
	return env
}

// arguments is what follows the binary in ExecStart, to the end of the line.
func (u Unit) arguments() (line string) {
	args := []string{"up", "--catalog", u.Catalog}
	if u.Host != "" {
		args = append(args, "--host", string(u.Host))
	}
	for _, arg := range args {
		// Arguments are the only place where systemd expands variables.
		line += " " + quote(strings.ReplaceAll(arg, "$", "$$"))
	}
	return line + "\n"
}

func (u Unit) text() (string, error) {
	env := u.environment().Strings()
	for _, value := range append([]string{u.Catalog, string(u.Host), u.Binary}, env...) {
		if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return "", fmt.Errorf("cannot put %q in a unit file: it is not one line of text", value)
		}
	}
	var b strings.Builder
	b.WriteString("[Unit]\nDescription=st2 fleet supervisor\nAfter=network.target\n\n[Service]\nType=simple\n")
	for _, entry := range env {
		fmt.Fprintf(&b, "Environment=%s\n", quote(entry))
	}
	b.WriteString("# Agents that inherited these would take themselves for this service.\n" +
		"UnsetEnvironment=INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID MEMORY_PRESSURE_WATCH MEMORY_PRESSURE_WRITE\n")
	b.WriteString("ExecStart=" + quote(u.Binary) + u.arguments())
	dir := strings.ReplaceAll(u.Catalog, "%", "%%") // This setting takes no quotes.
	if strings.HasSuffix(dir, " ") || strings.HasSuffix(dir, `\`) {
		dir += "/"
	}
	fmt.Fprintf(&b, "Restart=on-failure\nRestartSec=5s\nMemoryMax=%dM\nWorkingDirectory=%s\n", u.MemoryMB, dir)
	b.WriteString("# Agents outlive the supervisor, even where they share its control group.\n" +
		"KillMode=process\nOOMPolicy=continue\n\n[Install]\nWantedBy=default.target\n")
	return b.String(), nil
}

func quote(value string) string {
	value = strings.ReplaceAll(value, "%", "%%")
	if !strings.ContainsAny(value, ` "'\;`) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

func output(ctx context.Context, argv ...string) (string, error) {
	result, err := proc.Helper{Argv: argv, Limit: helperLimit}.Run(ctx)
	return string(result.Stdout.Bytes), err
}

func systemctl(ctx context.Context, args ...string) error {
	argv := append([]string{"systemctl", "--user"}, args...)
	if _, err := output(ctx, argv...); err != nil {
		return fmt.Errorf("cannot run `%s`: %w", strings.Join(argv, " "), err)
	}
	return nil
}

// Install writes the unit to path, enables and starts it, and lets it outlive a logout.
func (u Unit) Install(ctx context.Context, path string) error {
	text, err := u.text()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = fsys.Replace(fsys.OS{}, path, []byte(text), fsys.Write{Perm: 0o644, Durable: true})
	}
	for _, args := range [][]string{{"daemon-reload"}, {"enable", Name}, {"restart", Name}} {
		if err == nil {
			err = systemctl(ctx, args...)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot install the service: %w", err)
	}
	if !lingers(ctx) {
		_, _ = output(ctx, "loginctl", "--no-ask-password", "enable-linger") // Warnings tells of a refusal.
	}
	return nil
}

// Stop keeps systemd from starting the supervisor of this catalog and host
// again, as it would one that has failed or is killed. It does not wait, and
// leaves any other catalog's service alone.
func Stop(ctx context.Context, s scope.Scope) error {
	path, _ := Path()
	text, _ := os.ReadFile(path) // Mostly there is no service.
	runs := func(host spec.Host) bool {
		return scope.Host(host) == s.Host && strings.Contains(string(text), Unit{Catalog: s.Catalog, Host: host}.arguments())
	}
	if !runs(s.Host) && !runs("") {
		return nil
	}
	if err := systemctl(ctx, "stop", "--no-block", Name); err != nil {
		return fmt.Errorf("cannot stop %s, which may start the tasks again: %w", Name, err)
	}
	return nil
}

// Uninstall stops the supervisor and removes its unit. Agents keep running.
func Uninstall(ctx context.Context, path string) error {
	_ = systemctl(ctx, "disable", "--now", Name) // It may never have been enabled.
	return errors.Join(fsys.Discard(fsys.OS{}, path), systemctl(ctx, "daemon-reload"))
}
