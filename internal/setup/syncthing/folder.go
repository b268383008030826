package syncthing

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
)

// DeviceID names one Syncthing.
type DeviceID string

// DefaultFolderID is the name under which hosts find each other's catalog.
const DefaultFolderID = "st2"

// Peer is another host's Syncthing. Without an address, Syncthing discovers it.
type Peer struct {
	ID      DeviceID
	Address string
}

// UnmarshalText reads DEVICE-ID[@ADDRESS], where a bare HOST[:PORT] means TCP.
func (p *Peer) UnmarshalText(text []byte) error {
	id, address, _ := strings.Cut(string(text), "@")
	if address != "" && !strings.Contains(address, "://") {
		address = "tcp://" + address
	}
	*p = Peer{DeviceID(id), address}
	return nil
}

type device struct {
	ID        DeviceID `json:"deviceID"`
	Name      string   `json:"name,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
}

// member is a device in a folder's list, which is written back whole.
type member struct {
	ID           DeviceID `json:"deviceID"`
	IntroducedBy DeviceID `json:"introducedBy"`
	Password     string   `json:"encryptionPassword"`
}

type folder struct {
	ID      string   `json:"id"`
	Label   string   `json:"label"`
	Path    string   `json:"path"`
	Devices []member `json:"devices"`
	Paused  bool     `json:"paused"`
}

// tuned is a folder with the timing that st2 needs.
type tuned struct {
	folder
	Watch  bool   `json:"fsWatcherEnabled"`
	Delay  int    `json:"fsWatcherDelayS"`
	Rescan int    `json:"rescanIntervalS"`
	Retry  int    `json:"pullerPauseS"`
	Order  string `json:"order"`
}

// added is a new folder. In one that exists, these are the operator's choices.
type added struct {
	tuned
	Type    string `json:"type"`
	Copies  int    `json:"maxConflicts"`
	Deletes bool   `json:"ignoreDelete"`
}

func tune(f folder) tuned {
	return tuned{
		folder: f,
		// The default waits ten seconds for more changes, and a minute after a failed pull.
		Watch: true, Delay: 1, Retry: 1,
		// A rescan finds what the watcher missed, and what newer rules let through.
		Rescan: 120,
		// Causes then tend to arrive before their effects.
		Order: "oldestFirst",
	}
}

// place resolves a folder's path as scope.Catalog resolves a catalog's.
func (f folder) place() string {
	path := f.Path
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		path = os.Getenv("HOME") + rest
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, filepath.Clean(path))
}

// Self returns this machine's device ID.
func (c *Client) Self() (DeviceID, error) {
	var status struct {
		MyID DeviceID `json:"myID"`
	}
	err := c.get("system/status", &status)
	return status.MyID, err
}

// Sharing is a checked request to share a catalog.
type Sharing struct {
	client *Client
	folder folder
	exists bool
	peers  []Peer
}

// Plan checks a request and changes nothing. id may be empty.
func (c *Client) Plan(root, id string, peers []Peer) (*Sharing, error) {
	var folders []folder
	if err := c.get("config/folders", &folders); err != nil {
		return nil, err
	}
	s := &Sharing{client: c, folder: folder{ID: cmp.Or(id, DefaultFolderID), Label: "st2 catalog", Path: root}}
	if i := slices.IndexFunc(folders, func(f folder) bool { return f.place() == root }); i >= 0 {
		s.folder, s.exists = folders[i], true
	}
	for _, f := range folders {
		switch place := f.place(); {
		case place == root && id != "" && id != f.ID:
			return nil, fmt.Errorf("cannot share the catalog as %q: Syncthing already has it as %q", id, f.ID)
		case place != root && f.ID == s.folder.ID:
			return nil, fmt.Errorf("cannot share the catalog as %q, which is Syncthing's name for %s: pass another --folder-id on every host", f.ID, f.Path)
		case catalog.Inside(place, root):
			return nil, fmt.Errorf("cannot share the catalog inside the Syncthing folder %s, where st2's rules do not apply: move it out", f.Path)
		}
	}
	for _, peer := range peers {
		var checked struct {
			ID    DeviceID `json:"id"`
			Error string   `json:"error"`
		}
		if err := c.get("svc/deviceid?id="+url.QueryEscape(string(peer.ID)), &checked); err != nil {
			return nil, err
		}
		if checked.ID == "" {
			return nil, fmt.Errorf("cannot add the peer %q: it is no device ID; `st2 sync init` on that host prints one", peer.ID)
		}
		s.peers = append(s.peers, Peer{checked.ID, peer.Address})
	}
	return s, nil
}

// FolderID is Syncthing's name for the catalog.
func (s *Sharing) FolderID() string { return s.folder.ID }

// Apply adds the peers and the folder. Syncthing scans it at once, so the rules must be in place.
func (s *Sharing) Apply() error {
	var known []device
	if err := s.client.get("config/devices", &known); err != nil {
		return err
	}
	for _, peer := range s.peers {
		d, save := device{ID: peer.ID}, func(d device) error { return s.client.Call(http.MethodPost, "config/devices", d, nil) }
		if i := slices.IndexFunc(known, func(d device) bool { return d.ID == peer.ID }); i >= 0 {
			d, save = known[i], func(d device) error { return s.client.patch("config/devices/"+string(d.ID), d) }
		}
		if peer.Address != "" && !slices.Contains(d.Addresses, peer.Address) {
			d.Addresses = append(d.Addresses, peer.Address)
		}
		if err := save(d); err != nil {
			return err
		}
		if !slices.ContainsFunc(s.folder.Devices, func(m member) bool { return m.ID == peer.ID }) {
			s.folder.Devices = append(s.folder.Devices, member{ID: peer.ID})
		}
	}
	if s.exists {
		return s.client.patch("config/folders/"+url.PathEscape(s.folder.ID), tune(s.folder))
	}
	return s.client.Call(http.MethodPost, "config/folders", added{tuned: tune(s.folder), Type: "sendreceive", Copies: -1}, nil)
}
