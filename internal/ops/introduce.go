package ops

import (
	"os"
	"syscall"

	"golang.org/x/term"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/ptyd/attach"
	"github.com/st2/st2/ptyd/store"
)

// IntroduceTerminal lets the first agents of a catalog start with the colours of the caller's terminal.
func IntroduceTerminal(place Place) {
	if _, err := os.Stat(place.Catalog); err != nil || !term.IsTerminal(syscall.Stdin) {
		return
	}
	// Whatever is wrong with the catalog, the pass reports.
	if settings, err := catalog.LoadSettings(fsys.OS{}, place.Catalog); err == nil {
		attach.Introduce(store.Root(settings.EffectivePTYRoot(place.Catalog, os.LookupEnv)))
	}
}
