package fsys

import (
	"path/filepath"
	"strings"
	"time"
)

// AbandonedAfter is the age at which a temporary's writer is taken for dead.
const AbandonedAfter = time.Hour

// DropAbandoned deletes the old files in dir that ours accepts among those
// whose name starts with prefix. What fails is left for the next call.
func DropAbandoned(f FS, dir, prefix string, now time.Time, ours func(Info) bool) {
	entries, _ := f.ReadDir(dir)
	for _, e := range entries {
		if !e.Type.IsRegular() || !strings.HasPrefix(e.Name, prefix) {
			continue
		}
		path := filepath.Join(dir, e.Name)
		if info, err := f.Lstat(path); err == nil && now.Sub(info.ModTime()) > AbandonedAfter && (ours == nil || ours(info)) {
			_ = f.Remove(path)
		}
	}
}
