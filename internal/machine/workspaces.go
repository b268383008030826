package machine

import (
	"fmt"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fsys"
	"github.com/st2/st2/internal/hooks"
	"github.com/st2/st2/messages"
)

// workspaces is perform.Workspaces on real folders.
type workspaces struct {
	host   spec.Host
	dryRun bool
}

func (w *workspaces) Prepare(_ *spec.Fleet, agents []*spec.Agent, c spec.Context) messages.Prepared {
	result := messages.Prepared{Refusals: map[spec.AgentID]messages.Refusal{}}
	verified := sync.OnceValue(func() error { _, err := hooks.VerifyOwn(fsys.OS{}, c.HooksRoot); return err })
	for _, a := range agents {
		refusal := messages.Refusal{Class: messages.LifecycleFault}
		err := c.CheckActor(a)
		if err == nil && a.Harness != nil {
			if err = verified(); err != nil {
				refusal = messages.Refusal{Class: messages.HookFault, Recovery: []string{"st2", "hooks", "install"}}
			}
		}
		if err == nil && len(a.Render) > 0 {
			err = fmt.Errorf("this build cannot render workspaces")
		}
		if err != nil {
			refusal.Reason = err.Error()
			result.Refusals[a.ID] = refusal
			result.Errors = append(result.Errors, fmt.Sprintf("%s: %v", a.BusIdentity(), err))
		}
	}
	return result
}
