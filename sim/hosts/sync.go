package hosts

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/sim/machine"
)

const scanEvery = 2 * time.Second

// version is one state of one file. The highest serial wins everywhere.
type version struct {
	serial  int
	data    []byte
	deleted bool
	// after lists the files that were created as this one was deleted. A sync
	// fetches before it deletes, so a moved file is never in neither place.
	after map[string]int
	// previous is what this version replaced on the host that made it.
	previous *version
}

type flight struct {
	to *host
	*version
}

// folderSync carries each file by itself, after a delay of its own.
type folderSync struct {
	*world
	serial int
	flying map[flight]bool
}

func (s *folderSync) round() {
	for _, h := range s.hosts {
		s.scan(h)
	}
	for _, from := range s.hosts {
		for _, path := range slices.Sorted(maps.Keys(from.index)) {
			for _, to := range s.hosts {
				s.offer(from, to, path)
			}
		}
	}
	s.line.After(scanEvery, s.round)
}

func (h *host) serialOf(path string) int {
	if v := h.index[path]; v != nil {
		return v.serial
	}
	return 0
}

func (h *host) list(dir string, into map[string][]byte) {
	entries, _ := h.fs.ReadDir(dir)
	for _, e := range entries {
		switch path := dir + "/" + e.Name; {
		case e.Name[0] == '.' || path == machine.Catalog+"/"+catalog.LogsDir:
		case e.Type.IsDir():
			h.list(path, into)
		default:
			into[path], _ = h.fs.ReadFile(path, 1<<20)
		}
	}
}

// scan gives each local change a new version.
func (s *folderSync) scan(h *host) {
	files, created := map[string][]byte{}, map[string]int{}
	h.list(machine.Catalog, files)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if old := h.index[path]; old == nil || old.deleted || !bytes.Equal(old.data, files[path]) {
			s.serial++
			h.index[path], created[path] = &version{serial: s.serial, data: files[path], previous: old}, s.serial
		}
	}
	for _, path := range slices.Sorted(maps.Keys(h.index)) {
		if _, present := files[path]; !present && !h.index[path].deleted {
			s.serial++
			h.index[path] = &version{serial: s.serial, deleted: true, after: created, previous: h.index[path]}
		}
	}
}

func (s *folderSync) offer(from, to *host, path string) {
	f := flight{to, from.index[path]}
	if from.cutOff || to.cutOff || f.serial <= to.serialOf(path) || s.flying[f] || s.lossy(path) {
		return
	}
	var delay time.Duration
	if s.raging {
		delay = s.line.UpTo(longestSpell)
	}
	s.flying[f] = true
	s.line.After(delay, func() {
		delete(s.flying, f)
		if !to.cutOff && to.ready(f.version) {
			s.land(to, path, f.version)
		}
	})
}

func (h *host) ready(v *version) bool {
	for path, serial := range v.after {
		if h.serialOf(path) < serial {
			return false
		}
	}
	return true
}

// land applies a version, unless the file has changed here since the last scan.
func (s *folderSync) land(h *host, path string, v *version) {
	data, err := h.fs.ReadFile(path, 1<<20)
	if old := h.index[path]; v.serial <= h.serialOf(path) || (err == nil) != (old != nil && !old.deleted) || err == nil && !bytes.Equal(data, old.data) {
		return
	}
	h.index[path] = v
	if !strings.HasSuffix(path, ".beat") {
		s.log("%s: gets %s (deleted: %t)", h.Host, path, v.deleted)
	}
	if v.deleted {
		s.must(fsys.Discard(h.fs, path))
	} else {
		s.put(h, path, v.data)
	}
}

func (w *world) put(h *host, path string, data []byte) {
	w.must(fsys.MkdirAll(h.fs, filepath.Dir(path), 0o755, true))
	w.must(fsys.Replace(h.fs, path, data, fsys.Write{Perm: 0o644}))
	w.ledger.wrote(h, path)
}
