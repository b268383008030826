package daemon

import (
	"context"
	"os"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/wire"
)

// TakePulse examines a generation's log, or asks its holder.
func TakePulse(catalog, ptyRoot string, gen messages.Generation) messages.Pulse {
	if gen.Kind == spec.Exec {
		info, err := os.Stat(effects.LogPath(catalog, gen.Task))
		if err != nil {
			return messages.Pulse{Err: err.Error(), Draft: messages.NoDraft}
		}
		return messages.Pulse{Known: true, LastOutput: info.ModTime(), Draft: messages.NoDraft}
	}
	if !terminal.Find().Native {
		return messages.Pulse{Terminal: true, Err: "the first pty on PATH is not st2's own"}
	}
	stats, err := client.New(ptyRoot).Stats(context.Background(), string(gen.Task))
	pulse := messages.Pulse{Known: true, Terminal: true, Viewers: stats.Clients.Total}
	if err == nil && stats.LastOutputAt != nil {
		pulse.LastOutput, err = time.Parse(time.RFC3339, *stats.LastOutputAt)
	}
	switch {
	case err != nil:
		return messages.Pulse{Terminal: true, Err: err.Error()}
	case stats.Draft == wire.DraftClean:
		pulse.Draft = messages.NoDraft
	case stats.Draft == wire.DraftPresent:
		pulse.Draft = messages.DraftPresent
	}
	return pulse
}
