package harness

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/internal/mail/directory"
)

// heldJob tells a starting agent of the job that it holds. It is empty if there is none.
func heldJob(d *directory.Directory, id spec.AgentID) string {
	own, err := d.ByID(id)
	if err != nil || own.Agent == nil {
		return ""
	}
	scope := d.Scope
	scope.Host = own.Agent.Host
	queue := jobs.Open(d.Bus, scope)
	held, err := queue.Held()
	for _, j := range held {
		if j.Holder == id {
			var brief string
			if brief, err = queue.Brief(j); err == nil {
				return "\n\n" + brief
			}
		}
	}
	if err != nil {
		return fmt.Sprintf("\n\nYou may hold a job, but the queue could not be read (%v). Try `st2 job ls --mine`.", err)
	}
	return ""
}
