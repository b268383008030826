package ops

import (
	"cmp"
	"fmt"
	"maps"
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
)

// Sync is a catalog, and the running Syncthing that shares it.
type Sync struct {
	scope  scope.Scope
	client *syncthing.Client
}

// OpenSync finds Syncthing by its config.xml: in home, or if that is empty where Syncthing keeps it.
func OpenSync(sc scope.Scope, home string) (Sync, error) {
	client, err := syncthing.Find(home)
	return Sync{sc, client}, err
}

func (s Sync) rules() (*catalog.Snapshot, syncthing.Rules, error) {
	snapshot, err := catalog.Load(fsys.OS{}, s.scope.Catalog, s.scope.Host)
	if err != nil {
		return nil, syncthing.Rules{}, err
	}
	launch := catalog.ProcessContext(snapshot.Root, snapshot.Settings)
	return snapshot, syncthing.RulesFor(fsys.OS{}, snapshot, launch), snapshot.SettingsErr
}

// Shared is what the other hosts need to join.
type Shared struct {
	Catalog string `json:"catalog"`
	Folder  string `json:"folder"`
	Device  string `json:"device"`
}

// Init writes the rules for what may travel, and shares the catalog with the peers. It can be repeated.
func (s Sync) Init(folderID string, peers []syncthing.Peer) (Shared, error) {
	sharing, err := s.client.Plan(s.scope.Catalog, folderID, peers)
	if err != nil {
		return Shared{}, err
	}
	registry := hosts.NewRegistry(fsys.OS{}, s.scope)
	if err := registry.Create(); err != nil {
		return Shared{}, fmt.Errorf("cannot create the catalog's %s folder: %w", catalog.SyncDir, err)
	}
	snapshot, rules, err := s.rules()
	if err != nil {
		return Shared{}, err
	}
	if err := rules.Write(); err != nil {
		return Shared{}, err
	}
	if err := registry.Join(snapshot.Fleet); err != nil {
		return Shared{}, err
	}
	if err := sharing.Apply(); err != nil {
		return Shared{}, err
	}
	self, err := s.client.Self()
	return Shared{s.scope.Catalog, sharing.FolderID(), string(self)}, err
}

// SyncStatus is Syncthing's view of the catalog, and the catalog's view of the hosts.
type SyncStatus struct {
	syncthing.Status
	Hosts     []hosts.Life `json:"hosts"`
	Conflicts []string     `json:"conflicts"`
}

// Status counts wrong rules among the result's errors.
func (s Sync) Status() (SyncStatus, error) {
	snapshot, rules, err := s.rules()
	if err != nil {
		return SyncStatus{}, err
	}
	status := SyncStatus{Hosts: []hosts.Life{}, Conflicts: append([]string{}, rules.Conflicts()...)}
	if status.Status, err = s.client.Status(s.scope.Catalog); err != nil {
		return status, err
	}
	if err := rules.Check(); err != nil {
		status.Errors = append(status.Errors, err.Error())
	}
	lives := hosts.Open(fsys.OS{}, s.scope.Catalog).Lives(snapshot.Fleet.Agents(), time.Now())
	for _, host := range slices.Sorted(maps.Keys(lives)) {
		status.Hosts = append(status.Hosts, lives[host])
	}
	return status, nil
}

// TakenOver says whether an agent was waiting for another host.
type TakenOver struct {
	Address string `json:"address"`
	Changed bool   `json:"changed"`
}

// TakeOver lets a moved agent start here, without waiting for its old host.
func TakeOver(sc scope.Scope, agent string) (TakenOver, error) {
	d := directory.Open(sc)
	m, err := d.Named(agent, spec.ToOperate)
	if err = cmp.Or(err, d.Declared(m)); err != nil {
		return TakenOver{}, err
	}
	if m.Agent.Host != sc.Host {
		return TakenOver{}, fmt.Errorf("cannot take over %s on host '%s': it is declared on '%s'; change its host first", m.Address, sc.Host, m.Agent.Host)
	}
	registry := hosts.NewRegistry(fsys.OS{}, sc)
	registers, err := registry.Read()
	if err != nil {
		return TakenOver{}, err
	}
	judge := custody.NewJudge(sc.Catalog, sc.Host, registers)
	if judge.Hold(m.Agent) == "" {
		return TakenOver{Address: m.Address}, nil
	}
	return TakenOver{m.Address, true}, registry.Record(judge.Seize(m.Agent))
}
