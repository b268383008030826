package proc

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/st2/st2/internal/sys/fsys"
)

// FindLastingScopes is FindScopes for tasks: a scope must not shorten a task's life.
func FindLastingScopes(ctx context.Context) (*Scopes, error) {
	if cgroup, err := Cgroup(os.Getpid()); err == nil && outlivesUserManager(ctx, cgroup) {
		return nil, errors.New("cannot use systemd scopes, which would end when you log out, so tasks are launched directly; " +
			"to have them, run `loginctl enable-linger`")
	}
	s, err := FindScopes(ctx)
	if s != nil {
		_ = spareScopesAfterOOM(ctx) // Scopes are still better than none.
	}
	return s, err
}

// spareScopesAfterOOM keeps systemd from stopping a whole task once the kernel
// has killed one of its processes, such as a compiler, for want of memory. It
// is a drop-in because an older systemd ignores the key, but refuses the option.
func spareScopesAfterOOM(ctx context.Context) error {
	manager := filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "systemd")
	file := filepath.Join(manager, "user", "st2-.scope.d", "oom.conf")
	if _, err := os.Stat(file); err == nil || !isFolder(manager) {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(file), 0o755)
	if err == nil {
		err = fsys.Replace(fsys.OS{}, file, []byte("[Scope]\nOOMPolicy=continue\n"), fsys.Write{Perm: 0o644})
	}
	if err == nil {
		_, err = Helper{Argv: []string{"systemctl", "--user", "daemon-reload"}, Limit: scopeProbeLimit}.Run(ctx)
	}
	return err
}

// outlivesUserManager reports a login session whose processes logind leaves
// alone at logout, while it stops the user manager and every scope under it.
func outlivesUserManager(ctx context.Context, cgroup string) bool {
	says := func(property, value string, user ...string) bool {
		argv := append(append([]string{"loginctl", "show-user"}, user...), "--property="+property)
		result, err := Helper{Argv: argv, Limit: scopeProbeLimit}.Run(ctx)
		return err == nil && strings.TrimSpace(string(result.Stdout.Bytes)) == property+"="+value
	}
	inSession, _ := path.Match("/user.slice/user-*.slice/session-*.scope", cgroup) // The pattern is valid.
	return inSession && says("Linger", "no", strconv.Itoa(os.Getuid())) && says("KillUserProcesses", "no")
}
