package actors

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	// unplacedLife is how long an account outlasts its task's declaration, which may come back.
	unplacedLife = time.Hour
)

// Ledger holds each task's account for one supervisor run. It lives outside
// the actors, so that a panic or a change of supervisor forgives nothing.
type Ledger struct {
	accounts map[spec.RuntimeID]*account
	catalog  catalogView
	places   places
	// told holds the version of each bound file of which its subscriber knows.
	told map[subscriber]messages.FileVersion
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{places: newPlaces(), accounts: map[spec.RuntimeID]*account{}, told: map[subscriber]messages.FileVersion{}}
}

func (l *Ledger) open(id spec.RuntimeID) *account {
	a := l.accounts[id]
	if a == nil {
		a = &account{}
		l.accounts[id] = a
	}
	return a
}

// prune closes the accounts of tasks that are long gone, or a fleet of
// short-lived agents would grow the supervisor for ever.
func (l *Ledger) prune(now messages.Instant, placed map[spec.RuntimeID]messages.Target) {
	for id, a := range l.accounts {
		switch _, stays := placed[id]; {
		case stays:
			a.unplaced = moment{}
		case !a.unplaced.set:
			a.unplaced = at(now)
		case a.unplaced.lasted(now, unplacedLife) && a.settled(now):
			delete(l.accounts, id)
		}
	}
}

// account is what outlives a task's actor.
type account struct {
	budget
	// live is the generation last seen alive; exitCounted, the last whose exit was counted.
	live, exitCounted messages.Generation
	// stopRecorded is the last generation whose stop is in the history.
	stopRecorded messages.Generation
	// replaced is the last generation that was stopped to make way for a new one.
	replaced messages.Generation
	// starting means that a launch has been asked for, and its answer not heard.
	starting bool
	// roused means that it is to be launched though it is asleep.
	roused bool
	// lastUnknown is the time of the latest exit with an unknown status.
	lastUnknown moment
	// owed is a fault that is decided but not yet stored.
	owed *messages.OpenEpisode
	// troubled means that it has raised a fault and not recovered since.
	troubled bool
	// parkShown means that the park is published; parkTold, that it is announced.
	parkShown, parkTold bool
	parkCause           string
	latest              decision
	// unplaced is when an audit first found the task without an actor.
	unplaced moment
}

// settled reports whether closing the account would forgive nothing.
func (a *account) settled(now messages.Instant) bool {
	switch agent := a.latest.agent; {
	case a.parked || a.starting || a.owed != nil:
		return false
	case agent == nil || agent.Restart.Mode == spec.Fail && a.unrecovered > 0:
		return a.unrecovered == 0
	default:
		return !a.last.set || a.last.lasted(now, max(agent.Restart.Interval, agent.Restart.Delay))
	}
}

// decision is what an account keeps of an Outcome.
type decision struct {
	agent   *spec.Agent
	verdict messages.Verdict
	reason  string
}

// moment is an instant that may not have happened.
type moment struct {
	at  messages.Instant
	set bool
}

func at(now messages.Instant) moment { return moment{at: now, set: true} }

// lasted reports whether the moment lies at least d back.
func (m moment) lasted(now messages.Instant, d time.Duration) bool {
	return m.set && now.Sub(m.at) >= d
}

// Standing is a task's account, as the operator is shown it.
type Standing struct {
	// Verdict and Reason are the task's latest decision.
	Verdict messages.Verdict
	Reason  string
	// LaunchesLeft is the part of the restart budget that is unspent.
	LaunchesLeft int
}

// Standing returns a task's account, if a pass has covered it.
func (l *Ledger) Standing(now messages.Instant, id spec.RuntimeID) (Standing, bool) {
	a := l.accounts[id]
	if a == nil || a.latest.verdict == "" {
		return Standing{}, false
	}
	s := Standing{Verdict: a.latest.verdict, Reason: a.latest.reason}
	if agent := a.latest.agent; agent != nil {
		s.LaunchesLeft = a.left(now, agent.Restart)
	}
	return s, true
}
