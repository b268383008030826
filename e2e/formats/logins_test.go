package formats

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/st2/st2/internal/daemon/store/logins"
	"github.com/st2/st2/internal/dev/testkit"
)

func TestAWebLoginOpens(t *testing.T) {
	t.Parallel()
	f := fixture{testkit.NewHome(t), t}
	dir, err := filepath.Rel(f.Dir, f.scope().SupervisorDir())
	must(t, err)
	f.Write(fmt.Sprintf("%s/web/logins/%x", dir, sha256.Sum256([]byte("COOKIE"))),
		fmt.Sprintf(`{"expires":"2100-01-01T00:00:00Z","tokenHash":"%x"}`, sha256.Sum256([]byte("TOKEN"))))
	if !logins.Open(f.scope(), time.Now).MayAct(logins.Login{Cookie: "COOKIE", Token: "TOKEN"}) {
		t.Error("a stored login has ended")
	}
}
