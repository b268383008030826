package messages

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// Effects on the fault store and on supervisors' inboxes.
type (
	// OpenEpisode stores a fault before the evidence for it is cleared, with the
	// output tail of Tail if that exists. Answer: EpisodeOpened.
	OpenEpisode struct {
		passTask
		Fault Fault
		Tail  Generation
		// Declared names the env files whose values the tail must not show.
		Declared Target
	}
	// UpdateEpisodes stores occurrences, ends conditions, and with Read lists
	// the episodes that last, in that order. Answer: EpisodesUpdated.
	UpdateEpisodes struct {
		task
		Raise []Fault
		End   []FaultKey
		Read  bool
	}
	// InspectInbox looks at a supervisor and at what it was told. Answer: InboxInspected.
	InspectInbox struct {
		task
		Supervisor *spec.Agent
		Held       []Episode
	}
	// FileEpisodes tells one supervisor, in one message. Without a Supervisor
	// it tells the operator through Command. Answer: EpisodesFiled.
	FileEpisodes struct {
		task
		Supervisor *spec.Agent
		Command    string
		Episodes   []Episode
	}
	// SettleInbox archives a retired agent's mail. Answer: Done.
	SettleInbox struct {
		task
		Agent *spec.Agent
	}
)

// Their answers.
type (
	// EpisodeOpened is passed on to the fault keeper. With Repeat, the episode was there
	// already; with Err, nothing could be stored.
	EpisodeOpened struct {
		Episode Episode
		Repeat  bool
		Err     string
	}
	// EpisodesUpdated lists what was stored, what could not be, and the episodes
	// that are new or, with Read, all that last.
	EpisodesUpdated struct {
		Saved   []FaultKey
		Unsaved []Episode
		Read    bool
		Lasting []Episode
		Err     string
	}
	// InboxInspected says why the supervisor cannot act, if it cannot, and which
	// episodes it no longer holds.
	InboxInspected struct {
		Unable   string
		Released []EpisodeID
	}
	// EpisodesFiled returns the episodes that are now held, with their new hop,
	// those that could not be filed, and those that are settled or held elsewhere.
	EpisodesFiled struct {
		Filed, Failed []Episode
		Released      []EpisodeID
		Err           string
	}
)

// What the actors say to each other about faults.
type (
	// Briefing gives the fault keeper the catalog at the end of a pass. With Review it
	// also rereads the store, which other processes write too.
	Briefing struct {
		Fleet  *spec.Fleet
		Review bool
		// Raise and End are the conditions that the pass found and found over.
		Raise []Fault
		End   []Ending
		// Whole means that the pass proved Fleet and Strays to be all there is.
		Whole  bool
		Strays []Observation
	}
	// Conditions gives it those that an actor has found, and found over, outside a pass.
	Conditions struct {
		Raise []Fault
		End   []Ending
	}
	// Assignment makes an inbox responsible for an episode.
	Assignment struct {
		Episode Episode
		// Supervisor is nil for the operator.
		Supervisor *spec.Agent
		Patience   time.Duration
		Command    string
		// Passed lists the agents below, so that a cycle ends at the operator.
		Passed []spec.AgentID
	}
	// Unanswered is an episode on its way to the next level up.
	Unanswered struct {
		Episode Episode
		Passed  []spec.AgentID
	}
	// Fitness tells an inbox why its agent cannot act, or with "" that it can.
	Fitness struct{ Unable string }
	// Settle tells an inbox that its retired agent's tasks have all stopped.
	Settle struct{ Agent *spec.Agent }
	// FaultsChanged tells the fault keeper that another process wrote to the store.
	FaultsChanged struct{}
)

// Ending says that some conditions of a task are over: those of the listed
// kinds or that the proof ends, or with neither all of them.
type Ending struct {
	Task  spec.RuntimeID
	Kinds []FaultKind
	Proof Proof
	// Asleep spares the kinds that outlast a sleep.
	Asleep bool
}

// Ends reports whether a condition of that kind is among them.
func (e Ending) Ends(kind FaultKind) bool {
	if e.Asleep && kind.outlastsSleep() {
		return false
	}
	return len(e.Kinds) == 0 && e.Proof == NoProof || slices.Contains(e.Kinds, kind) || kind.EndedBy(e.Proof)
}

func (EpisodeOpened) message()   {}
func (EpisodesUpdated) message() {}
func (InboxInspected) message()  {}
func (EpisodesFiled) message()   {}
func (Conditions) message()      {}
func (Briefing) message()        {}
func (Assignment) message()      {}
func (Unanswered) message()      {}
func (Fitness) message()         {}
func (Settle) message()          {}
func (FaultsChanged) message()   {}
