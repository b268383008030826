package inbox

import (
	"fmt"
	"os"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

// Announce has a new item told to on-escalation, by a process that nobody waits for.
func Announce(s scope.Scope) error {
	if settings, err := catalog.LoadSettings(fsys.OS{}, s.Catalog); settings.OnEscalation == "" {
		return err
	}
	self, err := os.Executable()
	if err == nil {
		_, err = proc.Spawn(proc.Command{Argv: []string{self, "--catalog", s.Catalog, "inbox", "--host", string(s.Host), "page"}, Dir: "/"}, nil)
	}
	if err != nil {
		return fmt.Errorf("cannot start on-escalation: %w", err)
	}
	return nil
}

// MayAnnounce is false for an agent that names a catalog other than its own. It
// may send mail unasked, and could have written that catalog's on-escalation itself.
func MayAnnounce(s scope.Scope) bool {
	own, err := scope.Catalog("")
	return os.Getenv(spec.EnvAgent) == "" || err == nil && own == s.Catalog
}
