package fleet

import (
	"context"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/client"
)

// Screen returns a terminal's screen, or the end of an exec task's log, as
// plain text. It is empty if there is none, or the holder does not answer soon.
func (s *Snapshot) Screen(t *Task) string {
	if t.Kind != spec.PTY {
		return effects.PlainText(proc.LogTail(effects.LogPath(s.Scope.Catalog, t.RuntimeID)))
	}
	ctx, cancel := context.WithTimeout(context.Background(), client.RequestLimit)
	defer cancel()
	screen, _ := client.New(s.PTYRoot).Peek(ctx, string(t.RuntimeID), client.PeekOptions{Plain: true})
	return effects.PlainText(screen)
}
