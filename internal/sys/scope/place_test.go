package scope

import (
	"os/user"
	"path/filepath"
	"testing"
)

func TestTheStateFolderDoesNotNeedHOME(t *testing.T) {
	t.Setenv("HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	me, err := user.Current()
	if err != nil {
		t.Skip("needs a user in the password file")
	}
	Anchor()
	if got, want := State(), filepath.Join(me.HomeDir, ".local", "state", "st2"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
