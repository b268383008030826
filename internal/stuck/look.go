package stuck

import (
	"context"
	"os"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/perform"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/client"
)

// Look judges a task that p has just observed alive. Only a running agent's main task can be stuck.
func Look(p *perform.Performer, t messages.Target) *Finding {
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
		Started:    started,
		Presence:   func() bus.Presence { presence, _ := box.Presence(); return presence },
		LastOutput: func() (time.Time, bool) { return lastOutput(p, gen) },
	}
	if record, ok := box.Observed(); ok {
		signs.Harness = record
	}
	return Judge(signs, p.Bus.Now(), p.Settings().StuckAfter)
}

func lastOutput(p *perform.Performer, gen messages.Generation) (time.Time, bool) {
	if gen.Kind == spec.Exec {
		info, err := os.Stat(perform.LogPath(p.Scope.Catalog, gen.Task))
		if err != nil {
			return time.Time{}, false
		}
		return info.ModTime(), true
	}
	if !p.Direct() {
		return time.Time{}, false
	}
	stats, err := client.New(p.PTYRoot()).Stats(context.Background(), string(gen.Task))
	if err != nil || stats.LastOutputAt == nil {
		return time.Time{}, err == nil
	}
	at, err := time.Parse(time.RFC3339, *stats.LastOutputAt)
	return at, err == nil
}
