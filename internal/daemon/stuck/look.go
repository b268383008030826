package stuck

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/wire"
)

// Look judges a task that p has just observed alive. Only a running agent's main task can be stuck.
func Look(p *effects.Performer, t messages.Target) *Finding {
	if t.Task.Name != spec.MainTask || t.Agent.Desired.State != spec.Running {
		return nil
	}
	gen := p.Latest(t.ID)
	started, err := time.Parse(time.RFC3339, gen.CreatedAt)
	if err != nil {
		return nil
	}
	box := p.Bus.Agent(t.Agent.Source.Dir)
	signs := Signs{
		Started:  started,
		Presence: func() bus.Presence { presence, _ := box.Presence(); return presence },
		LastOutput: func() (time.Time, bool) {
			pulse, err := TakePulse(p.Scope.Catalog, p.PTYRoot(), gen)
			return pulse.LastOutput, err == nil
		},
	}
	if record, ok := box.Observed(); ok {
		signs.Harness = record
	}
	return Judge(signs, p.Bus.Now(), p.Settings().StuckAfter)
}

// Pulse is what a live task shows of being in use.
type Pulse struct {
	// LastOutput is zero if there has been none.
	LastOutput time.Time
	Draft      wire.Draft
}

// TakePulse examines a generation's log, or asks its holder.
func TakePulse(catalog, ptyRoot string, gen messages.Generation) (Pulse, error) {
	if gen.Kind == spec.Exec {
		info, err := os.Stat(effects.LogPath(catalog, gen.Task))
		if err != nil {
			return Pulse{}, err
		}
		return Pulse{LastOutput: info.ModTime(), Draft: wire.DraftClean}, nil
	}
	if !terminal.Find().Native {
		return Pulse{}, errors.New("the first pty on PATH is not st2's own")
	}
	stats, err := client.New(ptyRoot).Stats(context.Background(), string(gen.Task))
	pulse := Pulse{Draft: stats.Draft}
	if err == nil && stats.LastOutputAt != nil {
		pulse.LastOutput, err = time.Parse(time.RFC3339, *stats.LastOutputAt)
	}
	return pulse, err
}
