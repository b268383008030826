package proc

import (
	"context"
	"errors"
	"os"
	"path"
	"strconv"
	"strings"
)

// FindLastingScopes is FindScopes, unless a scope would shorten a task's life.
func FindLastingScopes(ctx context.Context) (*Scopes, error) {
	if cgroup, err := Cgroup(os.Getpid()); err == nil && outlivesUserManager(ctx, cgroup) {
		return nil, errors.New("cannot use systemd scopes, which would end when you log out, so tasks are launched directly; " +
			"to have them, run `loginctl enable-linger`")
	}
	return FindScopes(ctx)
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
