package main

import (
	"errors"
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/ops/replace"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/internal/view/progress"
	"github.com/st2/st2/messages"
)

type replaceCmd struct {
	Task             []string              `sep:"none" placeholder:"<TASK>" help:"A task to replace: an agent's address, a runtime ID or AGENT-ID.NAME. Repeat it for more."`
	More             []string              `arg:"" optional:"" name:"task" help:"More tasks."`
	Drifted          bool                  `help:"Replace the tasks whose declaration has changed: of those named, or else all."`
	WhenIdle         bool                  `help:"Wait for each agent to be idle, with no half-typed line."`
	ExpectGeneration messages.GenerationID `placeholder:"<ID>" help:"Refuse unless this generationId of st2 tasks --json is the one running."`
	JSON             bool                  `help:"Print one line of JSON."`
	hostFlag
}

func (*replaceCmd) Help() string {
	return `Stops running tasks and launches them from their current declaration. Editing
a declaration restarts nothing; this is how the edit takes effect.

Example: st2 replace --drifted --when-idle`
}

func (c *replaceCmd) Run(g *globals) error {
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return err
	}
	lifetime := despiteHangup
	if c.WhenIdle { // That wait may be long, and ends with the operator's terminal.
		lifetime = untilSignalled
	}
	ctx, stop := lifetime()
	defer stop()
	line := progress.Start("replacing")
	result, err := ops.Replace(ctx, replace.Order{
		Scope: scope, Selectors: append(c.Task, c.More...), Drifted: c.Drifted, Expect: c.ExpectGeneration, WhenIdle: c.WhenIdle, OnProgress: line.Count,
		OnWait: func(task spec.RuntimeID, why string) { line.Say(fmt.Sprintf("waiting for %s: %s", task, why)) },
	})
	line.Stop()
	if _, invalid := errors.AsType[usageError](err); invalid {
		return err
	}
	return errors.Join(err, show(jsonFlag{c.JSON}, result, nil, withNotes(view.Replacement)))
}
