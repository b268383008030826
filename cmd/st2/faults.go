package main

import (
	"bytes"
	"fmt"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
)

type faultsCmd struct {
	hostFlag
	List faultsListCmd `cmd:"" default:"withargs" help:"List the open faults (the default)."`
	Ack  faultsAckCmd  `cmd:"" help:"Acknowledge faults, so that they climb no further."`

	Relay faultsRelayCmd `cmd:"" hidden:""`
	Page  faultsPageCmd  `cmd:"" hidden:""`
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

func (c *faultsCmd) open(g *globals) (ops.Faults, error) {
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return ops.Faults{}, err
	}
	return ops.OpenFaults(scope)
}

func (c *faultsListCmd) Run(g *globals, parent *faultsCmd) error {
	faults, err := parent.open(g)
	if err != nil {
		return err
	}
	list, err := faults.List(c.All)
	if len(list) == 0 && err == nil && !c.JSON && !c.Follow {
		fmt.Println("no open faults")
	}
	c.print(list)
	if !c.Follow {
		return err
	}
	ctx, stop := untilSignalled()
	defer stop()
	return faults.Follow(ctx, list, c.print)
}

func (c *faultsListCmd) print(list []ops.Fault) {
	var out bytes.Buffer
	if c.JSON {
		for _, f := range list {
			_ = encodeJSON(&out, f.Record(), "") // Plain data always encodes.
		}
	} else {
		view.Faults(&out, list)
	}
	fmt.Print(out.String())
}

type faultsAckCmd struct {
	IDs []messages.EpisodeID `arg:"" optional:"" name:"fault" help:"Fault IDs."`
	All bool                 `help:"Acknowledge every open fault."`
	jsonFlag
}

func (*faultsAckCmd) Help() string { return "Example: st2 faults ack k3m9xa" }

func (c *faultsAckCmd) Run(g *globals, parent *faultsCmd) error {
	faults, err := parent.open(g)
	if err != nil {
		return err
	}
	done, err := faults.Acknowledge(c.IDs, c.All)
	return showPartial(c.jsonFlag, done, len(done.IDs), err, view.Acknowledged)
}
