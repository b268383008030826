package effects

import (
	"context"

	"github.com/st2/st2/messages"
)

// Watches is a resident's wake sources.
type Watches interface {
	// Review follows the opening of each full pass.
	Review()
	// Binding watches a folder on the way to a bound file.
	Binding(dir string)
	FollowSync() messages.Diagnostics
	PokeCouriers(messages.PokeCouriers)
	// Sleeper watches an inbox, which it creates if need be, and reports whether it did so before.
	Sleeper(inbox string, create func() error) (already bool)
	DropSleepers(unwanted func(inbox string) bool)
}

// doService performs the effects of the host's services.
func (p *Performer) doService(ctx context.Context, e messages.Effect) messages.Message {
	switch e := e.(type) {
	case messages.Look:
		return p.look(e)
	case messages.LookAtRest:
		return p.lookAtRest(e.At)
	case messages.MarkSleep:
		return p.markSleep(e.Subject)
	case messages.UnmarkSleep:
		return done(p.unmarkSleep(e.Agent))
	case messages.WatchSleepers:
		return p.watchSleepers(e)
	case messages.ArchiveExpired:
		return p.archiveExpired(e.Gone)
	case messages.LookAtBindings:
		return p.lookAtBindings(ctx, e)
	case messages.NoticeResource:
		return done(p.noticeResource(e))
	case messages.ReadClock:
		return p.readClock(e)
	case messages.MoveCursors:
		return p.moveCursors(e)
	case messages.ReadJobs:
		return p.readJobs(e)
	case messages.MoveJob:
		return p.moveJob(e)
	case messages.PostJobs:
		return p.postJobs(e)
	case messages.RunCheck:
		return p.runCheck(ctx, e)
	case messages.StopCheck:
		p.checks.stop(e.Job)
		return messages.Done{}
	case messages.ReadLimits:
		return p.readLimits(e.Agents)
	case messages.Retry:
		return p.retry(e.Agent)
	case messages.CountBudgets:
		return p.countBudgets()
	case messages.FollowSync:
		return p.Watches.FollowSync()
	case messages.PokeCouriers:
		p.Watches.PokeCouriers(e)
		return messages.Done{}
	}
	return p.doMail(e)
}
