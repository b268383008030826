package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/st2/st2/actors/custody"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/setup/syncthing"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

type syncCmd struct {
	Init     syncInitCmd     `cmd:"" help:"Share the catalog with other hosts through Syncthing."`
	Status   syncStatusCmd   `cmd:"" help:"Show the peers, the backlog, the hosts and any conflicts."`
	TakeOver syncTakeOverCmd `cmd:"" help:"Start a moved agent without waiting for its old host."`
}

func (*syncCmd) Help() string { return "Example: st2 sync status" }

type syncthingFlags struct {
	SyncthingHome string `placeholder:"DIR" help:"The folder of Syncthing's config.xml. Default: where Syncthing keeps it."`
	hostFlag
}

func (f syncthingFlags) open(g *globals) (scope.Scope, *syncthing.Client, error) {
	scope, err := g.scope("", f.hostFlag)
	if err != nil {
		return scope, nil, err
	}
	client, err := syncthing.Find(f.SyncthingHome)
	return scope, client, err
}

func syncRules(scope scope.Scope) (*catalog.Snapshot, syncthing.Rules, error) {
	s, err := catalog.Load(fsys.OS{}, scope.Catalog, scope.Host)
	if err != nil {
		return nil, syncthing.Rules{}, err
	}
	return s, syncthing.RulesFor(fsys.OS{}, s, catalog.ProcessContext(s.Root, s.Settings)), s.SettingsErr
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
	scope, client, err := c.open(g)
	if err != nil {
		return err
	}
	sharing, err := client.Plan(scope.Catalog, c.FolderID, c.Peer)
	if err != nil {
		return err
	}
	registry := hosts.NewRegistry(fsys.OS{}, scope)
	if err := registry.Create(); err != nil {
		return fmt.Errorf("cannot create the catalog's %s folder: %w", catalog.SyncDir, err)
	}
	snapshot, rules, err := syncRules(scope)
	if err != nil {
		return err
	}
	if err := rules.Write(); err != nil {
		return err
	}
	if err := registry.Join(snapshot.Fleet); err != nil {
		return err
	}
	if err := sharing.Apply(); err != nil {
		return err
	}
	self, err := client.Self()
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "sharing %s as Syncthing folder '%s'; give this device ID to `st2 sync init --peer` on the other hosts:\n", scope.Catalog, sharing.FolderID())
	fmt.Println(self)
	return nil
}

type syncStatusCmd struct {
	JSON bool `help:"Print JSON."`
	syncthingFlags
}

func (*syncStatusCmd) Help() string {
	return `Exits 1 if the rules are wrong or Syncthing reports an error.

Example: st2 sync status --json`
}

type syncReport struct {
	syncthing.Status
	Hosts     []hosts.Life `json:"hosts"`
	Conflicts []string     `json:"conflicts"`
}

func (c *syncStatusCmd) Run(g *globals) error {
	scope, client, err := c.open(g)
	if err != nil {
		return err
	}
	snapshot, rules, err := syncRules(scope)
	if err != nil {
		return err
	}
	report := syncReport{Hosts: []hosts.Life{}, Conflicts: append([]string{}, rules.Conflicts()...)}
	if report.Status, err = client.Status(scope.Catalog); err != nil {
		return err
	}
	if err := rules.Check(); err != nil {
		report.Errors = append(report.Errors, err.Error())
	}
	lives := hosts.Open(fsys.OS{}, scope.Catalog).Lives(snapshot.Fleet.Agents(), time.Now())
	for _, host := range slices.Sorted(maps.Keys(lives)) {
		report.Hosts = append(report.Hosts, lives[host])
	}
	if c.JSON {
		err = printJSON(report)
	} else {
		report.print()
	}
	if len(report.Errors) > 0 {
		return errors.New("the catalog does not sync properly")
	}
	return err
}

func (r syncReport) print() {
	line := func(label, format string, args ...any) {
		fmt.Printf("%-9s %s\n", label, bus.OneLine(fmt.Sprintf(format, args...)))
	}
	line("device", "%s", r.Device)
	line("folder", "%s: %s, %s to fetch", r.Folder, r.State, counted(r.Backlog, "change"))
	for _, p := range r.Peers {
		link := "not connected"
		if p.Connected {
			link = "connected"
		}
		line("peer", "%s (%.7s): %s, %s to send", cmp.Or(p.Name, "unnamed"), p.Device, link, counted(p.Backlog, "change"))
	}
	for _, life := range r.Hosts {
		line("host", "%s: %s", life.Host, life.Describe(time.Now()))
	}
	for _, path := range r.Conflicts {
		line("conflict", "%s", path)
	}
	for _, problem := range r.Errors {
		line("error", "%s", problem)
	}
}

type syncTakeOverCmd struct {
	Agent string `arg:"" help:"The agent's ID or address."`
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
	directory := directory.Open(scope)
	m, err := directory.Named(c.Agent, spec.ToOperate)
	if err = cmp.Or(err, directory.Declared(m)); err != nil {
		return err
	}
	if m.Agent.Host != scope.Host {
		return fmt.Errorf("cannot take over %s on host '%s': it is declared on '%s'; change its host first", m.Address, scope.Host, m.Agent.Host)
	}
	registry := hosts.NewRegistry(fsys.OS{}, scope)
	registers, err := registry.Read()
	if err != nil {
		return err
	}
	judge := custody.NewJudge(scope.Catalog, scope.Host, registers)
	if judge.Hold(m.Agent) == "" {
		fmt.Printf("%s waits for no other host, so nothing changes\n", m.Address)
		return nil
	}
	if err := registry.Record(judge.Seize(m.Agent)); err != nil {
		return err
	}
	fmt.Printf("took over %s; its old host stops it once that sees the new declaration\n", m.Address)
	return nil
}
