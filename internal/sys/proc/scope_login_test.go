package proc

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyALoginWithoutLingeringOutlivesTheUserManager(t *testing.T) {
	const (
		login    = "/user.slice/user-1000.slice/session-c3.scope"
		service  = "/user.slice/user-1000.slice/user@1000.service/app.slice/st2.service"
		loginctl = `#!/bin/sh
case $2 in --property=KillUserProcesses) echo "KillUserProcesses=$KILL" ;; *) echo "Linger=${LINGER:?}" ;; esac
`
	)
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "loginctl"), []byte(loginctl), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	for _, c := range []struct {
		cgroup, linger, kill string
		want                 bool
	}{
		{login, "no", "no", true},
		{login, "yes", "no", false},
		{login, "no", "yes", false},
		{login, "", "no", false}, // loginctl fails.
		{service, "no", "no", false},
	} {
		t.Setenv("LINGER", c.linger)
		t.Setenv("KILL", c.kill)
		if got := outlivesUserManager(t.Context(), c.cgroup); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
