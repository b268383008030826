package main

import (
	"errors"
	"fmt"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/sys/fsys"
)

type unparkCmd struct {
	Tasks []spec.RuntimeID `arg:"" optional:"" name:"task" help:"Parked tasks: agents' addresses, or runtime IDs."`
	All   bool             `help:"Unpark every parked task."`
	hostFlag
}

func (*unparkCmd) Help() string {
	return `Gives a parked task a new restart budget, and launches it at once.

Example: st2 unpark --all`
}

func (c *unparkCmd) Run(g *globals) error {
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return err
	}
	if c.All == (len(c.Tasks) > 0) {
		return usageError("name the tasks to unpark, or pass --all")
	}
	// A runtime ID needs no catalog, and is passed on unchecked.
	if snapshot, err := catalog.Load(fsys.OS{}, scope.Catalog, scope.Host); err == nil {
		for i, name := range c.Tasks {
			if ref, err := snapshot.Fleet.SelectTask(string(name), scope.Host); err == nil {
				c.Tasks[i] = ref.Task.RuntimeID
			} else if errors.Is(err, spec.ErrAmbiguous) {
				return err
			}
		}
	}
	result, err := daemon.Unpark(scope, c.Tasks)
	for _, r := range result.Requests {
		note := "it is not parked, so nothing changes"
		switch {
		case !result.Supervised:
			note = "no supervisor is running, and the next one starts with nothing parked"
		case r.Parked:
			note = "it is being relaunched"
		}
		fmt.Printf("unpark requested for '%s': %s\n", r.Task, note)
	}
	if err == nil && len(result.Requests) == 0 {
		fmt.Println("no task is parked")
	}
	return err
}
