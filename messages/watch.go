package messages

// PathClass is what a path means to the supervisor.
type PathClass int

// A path that is none of these is Irrelevant, and wakes nothing.
const (
	Irrelevant PathClass = iota
	// DeclarationPath is a KDL or JSON candidate, or a folder that may hold one.
	DeclarationPath
	// TOMLPath is a TOML candidate. Unlike the others, half of one can parse.
	TOMLPath
	// SharedPath is catalog.kdl or a template, on which any agent can depend.
	SharedPath
	GenerationPath
	// CustodyPath is a host's register of the agents that it holds.
	CustodyPath
	// MailPath is a message in a local agent's inbox.
	MailPath
	// SleeperMailPath is a message in the inbox of an agent that may sleep.
	SleeperMailPath
	// ResourcePath is the file behind a binding with a profile.
	ResourcePath
	// PromptResourcePath is such a file whose profile asks for notice at once.
	PromptResourcePath
)

// Change is a set of kinds of filesystem event. Reads and opens are not among them.
type Change uint8

// The kinds of event. A rename is Removed at one name and Created at the other.
const (
	Created Change = 1 << iota
	Written
	Removed
)

// FileEvent is one filesystem event.
type FileEvent struct {
	Class  PathClass
	Change Change
	Path   string
}

// EventsLost means that the kernel's queue overflowed.
type EventsLost struct{}

// WatchDegraded means that a wake source cannot see everything it should.
type WatchDegraded struct{ Source, Reason string }

// PokeCouriers wakes the couriers of the inboxes that hold these messages.
type PokeCouriers struct {
	task
	Paths []string
}

func (FileEvent) message()     {}
func (EventsLost) message()    {}
func (WatchDegraded) message() {}
