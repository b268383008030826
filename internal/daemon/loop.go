package daemon

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/dirlog"
	"github.com/st2/st2/internal/sys/queue"
	"github.com/st2/st2/messages"
)

// loop is the actors' world on a real machine. One goroutine runs them all;
// effects run on lanes and come back through the bag.
type loop struct {
	options   Options
	ctx       context.Context
	newSystem func() *actors.System
	system    *actors.System
	performer *effects.Performer
	watches   *watches
	started   time.Time
	bag       *queue.Queue[func()]
	// Separate lanes keep a slow stop or a slow pager from delaying a launch.
	launches, stops, background, services, checks, output lane
	// sleeps is wide because its jobs mostly wait for one shared scan of the processes.
	sleeps lane

	finished bool
	health   health
	replaces replaces
	tidier   tidier
	arrivals dirlog.Log
}

func newLoop(ctx context.Context, o Options) *loop {
	// protoactor takes milliseconds to set up, so it does that while the locks are taken.
	newSystem := sync.OnceValue(actors.NewSystem)
	go newSystem()
	return &loop{
		options: o, ctx: ctx, newSystem: newSystem, started: time.Now(),
		bag:      queue.New[func()](),
		launches: lane{width: 3 * runtime.NumCPU()}, stops: lane{width: 32}, background: lane{width: 4},
		services: lane{width: 16}, checks: lane{width: max(4, runtime.NumCPU())}, output: lane{width: 1},
		sleeps: lane{width: 256},
	}
}

func (l *loop) run(plan actors.Plan) {
	defer l.output.idle.Wait()
	l.system = l.newSystem()
	l.system.Start(plan, l)
	for l.system.Settle(); !l.finished; l.system.Settle() {
		select {
		case <-l.ctx.Done():
			return
		case <-l.bag.Ready():
			for _, item := range l.bag.Take() {
				item()
			}
		}
	}
}

// drain lets the launches and stops that have begun end, but not a stuck one.
func (l *loop) drain() {
	const patience = 250 * time.Millisecond
	drained := make(chan struct{})
	go func() {
		l.launches.idle.Wait()
		l.stops.idle.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(patience):
	}
}

// tell may be called from any goroutine.
func (l *loop) tell(to messages.ActorID, m messages.Message) {
	l.bag.Post(func() { l.system.Tell(to, m) })
}

// Now implements actors.World.
func (l *loop) Now() messages.Instant { return messages.Instant(time.Since(l.started)) }

// Perform implements actors.World.
func (l *loop) Perform(job actors.Job) {
	switch e := job.Effect.(type) {
	case messages.Remind:
		time.AfterFunc(e.After, func() { l.tell(job.From, e.Message) })
	case messages.Finish:
		l.finished = true
	case messages.Announce:
		l.health.note(l.Now(), e.Report)
		l.output.submit(func() {
			l.performer.Record(e.Report.Events...)
			l.options.OnReport(e.Report)
		}, false)
	case messages.AnswerReplace:
		l.answerReplace(e)
	case messages.ClosePass:
		l.performer.Do(l.ctx, e) // Here, so that it precedes the next OpenPass.
		if l.options.Mode == actors.Resident {
			l.tidier.afterPass()
		}
	case messages.WatchExit:
		l.background.submit(func() { l.performer.Do(l.ctx, e) }, false)
	case messages.PokeCouriers:
		l.work(&l.stops, job, true) // The other lanes can be busy for seconds.
	case messages.RecordGate, messages.OpenGate:
		// Launches that have begun go first, so that few gates are ever shut at once.
		l.work(&l.launches, job, true)
	case messages.MarkSleep:
		l.work(&l.sleeps, job, false)
	case messages.AskToStop, messages.CheckGone:
		l.work(&l.stops, job, false)
	case messages.RunCheck:
		l.work(&l.checks, job, false)
	case messages.PassWork:
		l.work(&l.launches, job, false)
	default:
		if job.From.Role == messages.ServiceRole || job.From == messages.HostActor {
			l.work(&l.services, job, false)
		} else {
			l.work(&l.background, job, false)
		}
	}
}

func (l *loop) work(on *lane, job actors.Job, urgent bool) {
	on.submit(func() {
		if l.ctx.Err() != nil {
			return
		}
		answer := l.do(job.Effect)
		l.bag.Post(func() { l.system.Answer(job, answer) })
	}, urgent)
}

func (l *loop) do(e messages.Effect) messages.Message {
	if l.options.DryRun {
		if answer := pretend(e); answer != nil {
			return answer
		}
	}
	return l.performer.Do(l.ctx, e)
}

// pretend answers an effect that would change something as if it had worked.
func pretend(e messages.Effect) messages.Message {
	switch e := e.(type) {
	case messages.OpenPass, messages.Prepare, messages.Observe:
		return nil
	case messages.SpawnGate, messages.StartTerminal:
		return messages.Launched{}
	case messages.RecordCustody:
		return messages.CustodyRecorded{}
	case messages.CheckGone:
		return messages.Checked{Generation: e.Generation, Gone: true}
	case messages.Sweep:
		return messages.Swept{}
	case messages.CheckBoot:
		var booted messages.Booted
		for _, a := range e.Agents {
			booted.Agents = append(booted.Agents, a.ID)
		}
		return booted
	}
	return messages.Done{}
}
