package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const faultsFollowEvery = 250 * time.Millisecond

type faultsCmd struct {
	hostFlag
	List faultsListCmd `cmd:"" default:"withargs" help:"List the open faults (the default)."`
	Ack  faultsAckCmd  `cmd:"" help:"Acknowledge faults, so that they climb no further."`
}

func (*faultsCmd) Help() string {
	return `A fault is open until a supervisor archives its message, somebody acknowledges
it, or its cause ends.

Example: st2 faults --follow`
}

type faultsListCmd struct {
	JSON   bool `help:"Print one line of JSON for each fault."`
	Follow bool `short:"f" help:"Keep printing new faults."`
	All    bool `help:"Include the closed ones."`
}

func (*faultsListCmd) Help() string { return "Example: st2 faults --all --json" }

// open returns the store, and the fleet if the catalog can be read.
func (c *faultsCmd) open(g *globals) (faults.Store, *spec.Fleet, error) {
	scope, err := g.scope("", c.hostFlag)
	if err == nil {
		err = daemon.RequireCatalog(scope.Catalog) // A mistyped one has no faults either.
	}
	var fleet *spec.Fleet
	if snapshot, err := catalog.Load(fsys.OS{}, scope.Catalog, scope.Host); err == nil {
		fleet = snapshot.Fleet
	}
	return faults.Open(bus.Real(), scope), fleet, err
}

func (c *faultsListCmd) Run(g *globals, parent *faultsCmd) error {
	store, fleet, err := parent.open(g)
	if err != nil {
		return err
	}
	episodes, err := store.Current(fleet, c.All)
	if len(episodes) == 0 && err == nil && !c.JSON && !c.Follow {
		fmt.Println("no open faults")
	}
	c.print(episodes, fleet)
	if !c.Follow {
		return err
	}
	ctx, stop := untilSignalled()
	defer stop()
	return store.Follow(ctx, faultsFollowEvery, func(fresh []messages.Episode) { c.print(fresh, fleet) }, episodes)
}

func (c *faultsListCmd) print(episodes []messages.Episode, fleet *spec.Fleet) {
	var out strings.Builder
	for _, e := range episodes {
		if c.JSON {
			out.Write(faults.JSONLine(e))
		} else {
			fmt.Fprintf(&out, "%s ago, %s: %s\n", shortAge(time.Since(e.RaisedAt)), faults.Standing(e, fleet), faults.Describe(e))
		}
	}
	fmt.Print(out.String())
}

type faultsAckCmd struct {
	IDs []messages.EpisodeID `arg:"" optional:"" name:"fault" help:"Fault IDs."`
	All bool                 `help:"Acknowledge every open fault."`
}

func (*faultsAckCmd) Help() string { return "Example: st2 faults ack k3m9xa" }

func (c *faultsAckCmd) Run(g *globals, parent *faultsCmd) error {
	if c.All == (len(c.IDs) > 0) {
		return usageError("name the faults to acknowledge, or pass --all")
	}
	store, fleet, err := parent.open(g)
	if err != nil {
		return err
	}
	episodes, err := store.Current(fleet, !c.All)
	for _, id := range c.IDs {
		if !slices.ContainsFunc(episodes, func(e messages.Episode) bool { return e.ID == id }) {
			return fmt.Errorf("no fault '%s'; `st2 faults` lists them", id)
		}
	}
	for _, e := range episodes {
		if c.All || slices.Contains(c.IDs, e.ID) {
			if err := store.Close(e, messages.Acknowledged); err != nil {
				return err
			}
			fmt.Println("acknowledged", e.ID)
		}
	}
	return err
}
