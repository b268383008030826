package starter

import (
	"fmt"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
)

const (
	workerRole = "worker"
	idleLimit  = "10m"
)

const leadPrompt = `You lead a team on this repository. Requests come as mail: wait for one.
Split a request into jobs that can be done apart. A free worker takes each:
  st2 job add 'TITLE' --role worker -m 'WHAT TO DO, AND HOW TO TELL THAT IT WORKS'
Add --after JOB if it needs another job's result, and --check NAME if catalog.kdl declares a check.
You get mail when a job ends, so end your turn and do not poll. st2 job ls shows the queue.
Each worker commits on its own branch. Review that with git diff HEAD...st2/WORKER, then merge it here: git merge st2/WORKER.
When all is merged, reply to the request with what was done.`

const workerPrompt = `You are a worker, in a Git worktree and on a branch of your own. Jobs come as mail: wait for one.
Start each from the latest work: git merge %s, and the branch of any job that it comes after.
Do it, test it, and commit it on your branch. Then report:
  st2 job done JOB -m 'WHAT YOU DID, AND ON WHICH BRANCH'
If you cannot do it: st2 job fail JOB -m 'WHY'. st2 job ls --mine shows the job that you hold.
The lead merges. Do not push, and change no other branch.`

// Team is a lead that hands out jobs and merges, and workers that sleep when they have none.
type Team struct {
	Harness spec.Driver
	Model   string
	// Checkout is where the lead works, and Branch is what it merges into.
	Checkout, Branch string
	Workers          []Worker
}

// Worker has a worktree of its own.
type Worker struct {
	Name spec.Identity
	Dir  string
}

func (t Team) declare(host spec.Host, leadID spec.AgentID) []declaration {
	lead := author.Draft{Identity: leadName, Workspace: t.Checkout, Harness: t.Harness, Model: t.Model, Prompt: leadPrompt, AllowBus: true}
	all := []declaration{{leadName, string(lead.Declaration(leadID, host, ""))}}
	for _, w := range t.Workers {
		worker := lead
		worker.Identity, worker.Workspace, worker.Role, worker.SleepAfter = w.Name, w.Dir, workerRole, idleLimit
		worker.Prompt = fmt.Sprintf(workerPrompt, t.Branch)
		all = append(all, declaration{w.Name, string(worker.Declaration(newID(), host, leadID))})
	}
	return all
}
