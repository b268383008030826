package messages

import "github.com/st2/st2/catalog/spec"

// What a resident's host tells each of its services.
type (
	// PassEnded follows each pass that was made.
	PassEnded struct {
		// Full means that Seen holds every declared task; Changed, that some declaration is new.
		Full, Changed, Synced bool
		// Edited lists the IDs whose declarations changed; Held, in order, those that are between two hosts.
		Edited, Held []spec.AgentID
		// Seen is what the pass saw, before it acted.
		Seen []Sighting
		// Strays, if the pass looked, holds the agents that may run a task which they no longer
		// declare. Whole means that every declaration loaded, and no task's owner is in doubt.
		Strays map[spec.AgentID]bool
		Whole  bool
	}
	// Stirred is a driver's hint that its harness's turn or prompt has changed. It can be lost.
	Stirred struct{ Agent spec.AgentID }
)

// The archivist's and the sync service's effects.
type (
	// ArchiveExpired archives those of Gone that have been retired for
	// archive-after, checking them again under the lock. Answer: Archived.
	ArchiveExpired struct {
		task
		Gone []spec.AgentID
	}
	// Archived lists the agents that have left.
	Archived struct {
		Agents []spec.Identity
		Diagnostics
	}
	// FollowSync brings the watches for mail, and Syncthing's rules, in step
	// with the snapshot. Answer: Diagnostics.
	FollowSync struct{ task }
)

// Binding says that an agent is told when a file changes.
type Binding struct {
	// Owner declares it: Agent itself, or an ancestor.
	Agent, Owner *spec.Agent
	Binding      spec.Resource
	Path         string
	Class        spec.ProfileClass
}

// FileVersion stands for a file's content.
type FileVersion string

// BoundFile is a binding's file as it is now. With Err, its version is unknown.
type BoundFile struct {
	Binding
	Version FileVersion
	Err     string
}

// The resource service's messages and effects.
type (
	// BindingsTouched says that something has happened at or under these paths.
	BindingsTouched struct{ Paths []string }
	// LookAtBindings reads the bound files at or under Paths. With Resolve it
	// works the bindings out anew, and reads them all. Answer: BindingsSeen.
	LookAtBindings struct {
		task
		Resolve bool
		Paths   []string
	}
	// BindingsSeen lists those files, which with All are all that are bound.
	BindingsSeen struct {
		Files []BoundFile
		All   bool
		Diagnostics
	}
	// NoticeResource mails an agent that a file has changed. Answer: Done.
	NoticeResource struct {
		task
		File   BoundFile
		Before FileVersion
	}
)

func (PassEnded) message()       {}
func (Stirred) message()         {}
func (BindingsTouched) message() {}
func (BindingsSeen) message()    {}
