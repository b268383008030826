// Package hosts keeps what the hosts of a synced catalog tell each other: signs
// of life and registers of custody. Each file has one writing host, so none can
// be in conflict. A catalog without the folder is not synced, and is left alone.
package hosts

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
)

const (
	// SilentAfter is three missed beats and some delay.
	SilentAfter = 100 * time.Second

	version    = 1
	beatSuffix = ".beat"
	beatBytes  = 4 << 10
)

// Folder is the hosts' folder in one catalog.
type Folder struct {
	fs  fsys.FS
	dir string
}

// Open touches no file.
func Open(f fsys.FS, root string) Folder { return Folder{f, filepath.Join(root, catalog.SyncDir)} }

// Synced reports whether the catalog is shared. If that cannot be told, it is.
func (f Folder) Synced() bool {
	found, err := fsys.Exists(f.fs, f.dir)
	return found || err != nil
}

// Create marks the catalog as shared.
func (f Folder) Create() error { return fsys.MkdirAll(f.fs, f.dir, 0o700, true) }

// Path names one of a host's files.
func (f Folder) Path(host spec.Host, suffix string) string {
	return filepath.Join(f.dir, string(host)+suffix)
}

// Writers lists the hosts that have a file with that suffix.
func (f Folder) Writers(suffix string) ([]spec.Host, error) {
	entries, err := f.fs.ReadDir(f.dir)
	var hosts []spec.Host
	for _, e := range entries {
		if host, ok := strings.CutSuffix(e.Name, suffix); ok && host != "" && host[0] != '.' && !catalog.IsConflictCopy(e.Name) {
			hosts = append(hosts, spec.Host(host))
		}
	}
	return hosts, err
}

type beatFile struct {
	Version int `json:"version"`
	// At is in Unix milliseconds, by the writer's clock.
	At int64 `json:"at"`
}

// Beat publishes a sign of life.
func (f Folder) Beat(host spec.Host, now time.Time) error {
	data, _ := json.Marshal(beatFile{version, now.UnixMilli()}) // Plain data always encodes.
	if err := fsys.Replace(f.fs, f.Path(host, beatSuffix), append(data, '\n'), fsys.Write{Perm: 0o644}); err != nil {
		return fmt.Errorf("cannot write this host's sign of life: %w", err)
	}
	return nil
}

// Life is what is known of a host's supervisor.
type Life struct {
	Host spec.Host `json:"name"`
	// Silent means that nothing read from that host can be taken as current.
	Silent bool `json:"silent"`
	// LastSeen is in Unix milliseconds, and nil if no sign has ever arrived.
	LastSeen *int64 `json:"lastSeen"`
}

// Life reads a host's last sign. One from the future is no proof either.
func (f Folder) Life(host spec.Host, now time.Time) Life {
	var beat beatFile
	data, err := f.fs.ReadFile(f.Path(host, beatSuffix), beatBytes)
	if err != nil || json.Unmarshal(data, &beat) != nil {
		return Life{Host: host, Silent: true}
	}
	return Life{Host: host, Silent: now.Sub(time.UnixMilli(beat.At)).Abs() > SilentAfter, LastSeen: &beat.At}
}

// Describe puts a Life in a few words.
func (l Life) Describe(now time.Time) string {
	if l.LastSeen == nil {
		return "never seen"
	}
	switch age := now.Sub(time.UnixMilli(*l.LastSeen)).Round(time.Second); {
	case !l.Silent:
		return "seen " + human.Duration(age) + " ago"
	case age < 0:
		return "its clock is " + human.Duration(-age) + " ahead"
	default:
		return "silent for " + human.Duration(age)
	}
}

// Lives returns the life of every host that has given a sign or is declared in
// fleet. It is nil unless the catalog is synced.
func (f Folder) Lives(fleet []*spec.Agent, now time.Time) map[spec.Host]Life {
	if !f.Synced() {
		return nil
	}
	names, _ := f.Writers(beatSuffix) // Without the listing, the declared hosts still count.
	for _, a := range fleet {
		names = append(names, a.Host)
	}
	lives := map[spec.Host]Life{}
	for _, host := range names {
		if _, read := lives[host]; !read {
			lives[host] = f.Life(host, now)
		}
	}
	return lives
}
