package main

import (
	"errors"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/setup/syncthing"
	"github.com/st2/st2/internal/view"
)

type syncCmd struct {
	Init     syncInitCmd     `cmd:"" help:"Share the catalog with other hosts through Syncthing."`
	Status   syncStatusCmd   `cmd:"" help:"Show the peers, the backlog, the hosts and any conflicts."`
	TakeOver syncTakeOverCmd `cmd:"" help:"Start a moved agent without waiting for its old host."`
}

func (*syncCmd) Help() string { return "Example: st2 sync status" }

type syncthingFlags struct {
	SyncthingHome string `placeholder:"DIR" help:"The folder of Syncthing's config.xml. Default: where Syncthing keeps it."`
	jsonFlag
	hostFlag
}

func (f syncthingFlags) open(g *globals) (ops.Sync, error) {
	scope, err := g.scope("", f.hostFlag)
	if err != nil {
		return ops.Sync{}, err
	}
	return ops.OpenSync(scope, f.SyncthingHome)
}

type syncInitCmd struct {
	Peer     []syncthing.Peer `placeholder:"DEVICE-ID[@ADDRESS]" help:"Another host's Syncthing. May be repeated."`
	FolderID string           `placeholder:"ID" help:"Syncthing's name for the catalog, the same on every host. Default: st2."`
	syncthingFlags
}

func (*syncInitCmd) Help() string {
	return `Writes the rules for what may travel, adds the catalog to the running Syncthing,
and prints this host's device ID. Repeat it to add a peer.

Example: st2 sync init --peer "$OTHER_DEVICE_ID@desk.lan"`
}

func (c *syncInitCmd) Run(g *globals) error {
	s, err := c.open(g)
	if err != nil {
		return err
	}
	shared, err := s.Init(c.FolderID, c.Peer)
	return show(c.jsonFlag, shared, err, withNotes(view.Shared))
}

type syncStatusCmd struct {
	syncthingFlags
}

func (*syncStatusCmd) Help() string {
	return `Exits 1 if the rules are wrong or Syncthing reports an error.

Example: st2 sync status --json`
}

func (c *syncStatusCmd) Run(g *globals) error {
	s, err := c.open(g)
	if err != nil {
		return err
	}
	status, err := s.Status()
	if err := show(c.jsonFlag, status, err, view.SyncStatus); err != nil || len(status.Errors) == 0 {
		return err
	}
	return errors.New("the catalog does not sync properly")
}

type syncTakeOverCmd struct {
	Agent string `arg:"" help:"The agent's ID or address."`
	jsonFlag
	hostFlag
}

func (*syncTakeOverCmd) Help() string {
	return `Run it on the agent's new host, when the old one is gone for good. If the old
host is only cut off, the agent runs on both until they are in touch again.

Example: st2 sync take-over builder`
}

func (c *syncTakeOverCmd) Run(g *globals) error {
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return err
	}
	taken, err := ops.TakeOver(scope, c.Agent)
	return show(c.jsonFlag, taken, err, view.TakenOver)
}
