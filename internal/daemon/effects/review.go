package effects

import (
	"fmt"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// review is what a Folder knows of the faults that no single file shows.
type review struct {
	// due is the snapshot of a full pass, if it has yet to be validated.
	due, done *catalog.Snapshot
	// archived holds, by ID, the folders of archived agents. It is nil until they are read.
	archived map[spec.AgentID]string
}

// Review implements Declarations.
func (f *Folder) Review(agents []*spec.Agent, c spec.Context, prepared *messages.Prepared) {
	if s := f.review.due; s != nil {
		f.review.due, f.review.done = nil, s
		said := s.Issues()
		for _, issue := range s.Validate(f.FS, c, catalog.Errors) {
			// These warn and stop nothing, since what runs must not hang on the shape of the graph.
			broken := slices.ContainsFunc(said, func(i catalog.Issue) bool { return i.Path == issue.Path && i.Severity == catalog.Error })
			if refused := issue.Code == catalog.RenderError && len(prepared.Refusals) > 0; !broken && !refused {
				prepared.Warnings = append(prepared.Warnings, fmt.Sprintf("%s [%s]: %s", issue.Path, issue.Code, issue.Message))
			}
		}
	}
	if f.review.archived == nil {
		f.review.archived = map[spec.AgentID]string{}
		for _, stone := range archive.Read(f.FS, f.Root).Entries {
			f.review.archived[stone.AgentID()] = stone.Folder
		}
	}
	for _, a := range agents {
		if folder := f.review.archived[a.ID]; folder != "" {
			reason := fmt.Sprintf("its ID '%s' belongs to the agent archived in %s: unarchive that one, or give this one a new id", a.ID, folder)
			if prepared.Refusals == nil {
				prepared.Refusals = map[spec.AgentID]messages.Refusal{}
			}
			prepared.Refusals[a.ID] = messages.Refusal{Class: messages.LifecycleFault, Reason: reason}
			prepared.Errors = append(prepared.Errors, a.BusIdentity()+": "+reason)
		}
	}
}

// Review implements Declarations.
func (Fixed) Review([]*spec.Agent, spec.Context, *messages.Prepared) {}
