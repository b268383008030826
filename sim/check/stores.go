package check

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/sim/disk"
)

// Capped is the promise of the manual's table of stores.
const Capped Invariant = "every store stays under its cap"

const day = 24 * time.Hour

// store is one row of that table. Its limits hold in each folder, and zero is none.
type store struct {
	name string
	path *regexp.Regexp
	// marked, if set, must be in a file.
	marked       string
	files, bytes int
	// age is counted from a file's last change, and leaves a day for the pruning to come.
	age time.Duration
}

// stores is searched in order. A file that fits no row belongs to a store with no stated cap.
func stores(tasks int) []store {
	const mailbox, supervisor = `^/catalog/agents/all/[^/]+/`, `^/state/supervisors/[^/]+/`
	at := regexp.MustCompile
	return []store{
		{name: "temporaries", path: at(`/\.[a-z.]*tmp-\w+$`), age: day},
		{name: "a schedule's messages", path: at(mailbox + `resources/(inbox|archive)/`), marked: "\nevent-id:", files: 128},
		{name: "a stream's record", path: at(`/streams/[^/]+/events\.json$`), bytes: 32 << 10},
		{name: "mail and its receipts", path: at(mailbox + `resources/(inbox|archive|receipts)/`)},
		{name: "history", path: at(`^/state/history/.*\.jsonl$`), files: 129, bytes: 2<<20 + 64<<10, age: 32 * day},
		{name: "usage", path: at(`^/state/usage/`), age: 92 * day},
		{name: "ended faults", path: at(supervisor + `faults/ended/`), files: 1000},
		{name: "open faults", path: at(supervisor + `faults/\w+\.json$`), files: 4 * tasks},
		{name: "jobs", path: at(`^/catalog/\.st2/jobs/.*\.json$`), files: 1000},
		{name: "the inbox's items", path: at(`^/catalog/_inbox/[^/]+\.item$`)},
		{name: "the inbox's marks", path: at(`^/catalog/_inbox/done/`), age: 31 * day},
		{name: "logs", path: at(`^/catalog/logs/`), files: 2 * tasks},
		{name: "records of tasks", path: at(`^/state/[^/]+/exec/|` + supervisor + `(parked|unpark|stops|terminals|cleared)/`), files: 3 * tasks, bytes: 64 << 10},
		{name: "files of a fixed name", files: 8, bytes: 64 << 10, path: at(
			`lock$|/(agent\.kdl|catalog\.kdl|catalog-generation|catalog-[a-z-]*incomplete|notes|status|asleep|harness-state|last|\.gitignore|host-name\.\w+)$|` +
				supervisor + `[a-z.-]+$`)},
	}
}

// Fill is the most that a store has held.
type Fill struct {
	Name         string
	Files, Bytes int
}

// Stores holds a disk to the caps.
type Stores struct {
	// Fullest is in the order of the table.
	Fullest []Fill
}

// Measure checks the files of a machine whose supervisor has had an hour to prune them.
func (s *Stores) Measure(c *Checker, files []disk.File) {
	type folder struct {
		row  int
		path string
	}
	rows, counts := stores(len(c.tasks)), map[folder]int{}
	fills := make([]Fill, len(rows))
	for _, f := range files {
		i := slices.IndexFunc(rows, func(r store) bool { return bytes.Contains(f.Data, []byte(r.marked)) && r.path.MatchString(f.Path) })
		if i < 0 {
			c.Fail(Capped, "%s is in no store with a stated cap", f.Path)
			return
		}
		r, in := rows[i], folder{i, f.Path[:strings.LastIndexByte(f.Path, '/')]}
		counts[in]++
		fills[i].Files, fills[i].Bytes = fills[i].Files+1, fills[i].Bytes+len(f.Data)
		switch age := c.Wall().Sub(f.Modified); {
		case r.files > 0 && counts[in] > r.files:
			c.Fail(Capped, "%s: more than %d files in %s", r.name, r.files, in.path)
		case r.bytes > 0 && len(f.Data) > r.bytes:
			c.Fail(Capped, "%s: %s has %d bytes", r.name, f.Path, len(f.Data))
		case r.age > 0 && age > r.age:
			c.Fail(Capped, "%s: %s is %s old", r.name, f.Path, age)
		}
	}
	if s.Fullest == nil {
		s.Fullest = make([]Fill, len(rows))
	}
	for i, fill := range fills {
		s.Fullest[i] = Fill{rows[i].name, max(fill.Files, s.Fullest[i].Files), max(fill.Bytes, s.Fullest[i].Bytes)}
	}
}
