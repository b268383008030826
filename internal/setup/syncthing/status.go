package syncthing

import (
	"cmp"
	"net/url"
	"slices"
)

// Status is Syncthing's view of the catalog.
type Status struct {
	Folder string   `json:"folder"`
	Device DeviceID `json:"device"`
	// State is Syncthing's own word, such as idle, syncing, paused or error.
	State string `json:"state"`
	// Backlog counts the changes that this host knows of and lacks.
	Backlog int          `json:"backlog"`
	Peers   []PeerStatus `json:"peers"`
	Errors  []string     `json:"errors"`
}

// PeerStatus is one device that shares the catalog.
type PeerStatus struct {
	Device    DeviceID `json:"device"`
	Name      string   `json:"name"`
	Connected bool     `json:"connected"`
	// Backlog counts the changes that the peer lacks.
	Backlog int `json:"backlog"`
}

// Status fails with ErrNotShared if root is none of Syncthing's folders.
func (c *Client) Status(root string) (Status, error) {
	var folders []folder
	self, err := c.Self()
	if err = cmp.Or(err, c.get("config/folders", &folders)); err != nil {
		return Status{}, err
	}
	i := slices.IndexFunc(folders, func(f folder) bool { return f.place() == root })
	if i < 0 {
		return Status{}, ErrNotShared
	}
	s := Status{Folder: folders[i].ID, Device: self, State: "paused", Peers: []PeerStatus{}, Errors: []string{}}
	if folders[i].Paused {
		return s, nil
	}
	err = cmp.Or(c.readProgress(&s), c.readPeers(&s, folders[i].Devices))
	return s, err
}

func (c *Client) readProgress(s *Status) error {
	query := "?folder=" + url.QueryEscape(s.Folder)
	var progress struct {
		State, Error, WatchError string
		NeedTotalItems           int
	}
	var failed struct {
		Errors []struct{ Path, Error string }
	}
	err := cmp.Or(c.get("db/status"+query, &progress), c.get("folder/errors"+query, &failed))
	s.State, s.Backlog = progress.State, progress.NeedTotalItems
	if problem := cmp.Or(progress.Error, progress.WatchError); problem != "" {
		s.Errors = append(s.Errors, problem)
	}
	for _, e := range failed.Errors {
		s.Errors = append(s.Errors, e.Path+": "+e.Error)
	}
	return err
}

func (c *Client) readPeers(s *Status, members []member) error {
	var links struct {
		Connections map[DeviceID]struct{ Connected bool }
	}
	if err := c.get("system/connections", &links); err != nil {
		return err
	}
	for _, m := range members {
		if m.ID == s.Device {
			continue
		}
		var d device
		var lacks struct{ NeedItems, NeedDeletes int }
		query := url.Values{"folder": {s.Folder}, "device": {string(m.ID)}}.Encode()
		if err := cmp.Or(c.get("config/devices/"+string(m.ID), &d), c.get("db/completion?"+query, &lacks)); err != nil {
			return err
		}
		s.Peers = append(s.Peers, PeerStatus{m.ID, d.Name, links.Connections[m.ID].Connected, lacks.NeedItems + lacks.NeedDeletes})
	}
	return nil
}
