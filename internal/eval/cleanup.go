package eval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/ptyd/client"
)

const (
	// cleanupGrace is a holder's own grace, and a little more.
	cleanupGrace, cleanupLimit = 3 * time.Second, 10 * time.Second
	cleanupPoll                = 10 * time.Millisecond
)

// Cleanup ends every process of the evaluation whose catalog is root, declared
// or not, and deletes the catalog unless it is to be kept.
func Cleanup(root string, keep bool) error {
	if !strings.HasPrefix(filepath.Base(root), "st2e-") {
		return fmt.Errorf("%s is not an eval's catalog", root)
	}
	sessions := client.New(filepath.Join(root, catalog.PTYDir))
	asked := map[proc.ID]bool{}
	// A process shows no environment during an exec, so one empty look proves nothing.
	for start, empty := time.Now(), 0; empty < 2; {
		left := survivors(root, sessions)
		if empty++; len(left) == 0 {
			continue
		}
		if empty = 0; time.Since(start) > cleanupLimit {
			return fmt.Errorf("cannot end PID %d, which the eval in %s started", left[0].PID, root)
		}
		for _, id := range left {
			// Whether it worked shows at the next look.
			if time.Since(start) > cleanupGrace {
				_, _ = id.SignalGroup(syscall.SIGKILL), id.Signal(syscall.SIGKILL)
			} else if !asked[id] {
				_, _, asked[id] = id.SignalGroup(syscall.SIGTERM), id.Signal(syscall.SIGTERM), true
			}
		}
		time.Sleep(cleanupPoll)
	}
	if !keep {
		_ = os.RemoveAll(scope.NewScope(root, "").HistoryDir()) // It is capped either way.
		return removeCatalog(root)
	}
	dead, err := sessions.List()
	for _, s := range dead {
		err = errors.Join(err, sessions.Remove(context.Background(), s.ID, s.Generation))
	}
	return err
}

// survivors lists the live processes that carry the evaluation's mark, and
// those that its records name, which may have cleared their environment.
func survivors(root string, sessions client.Client) []proc.ID {
	name, value := mark(root)
	ids := proc.Carrying(name + "=" + value)
	recorded := func(id proc.ID) {
		if presence, _ := id.Probe(); id.Start != 0 && presence == proc.Present {
			ids = append(ids, id)
		}
	}
	list, _ := sessions.List()
	for _, s := range list {
		recorded(proc.ID{Boot: s.BootID, PID: s.DaemonPID, Start: s.DaemonStart})
	}
	dirs, _ := filepath.Glob(filepath.Join(root, "state", "st2", "*", execDir))
	for _, dir := range append(dirs, filepath.Join(root, execDir)) {
		store := records.Open(fsys.OS{}, scope.Scope{}).WithExecDir(dir)
		tasks, _ := store.ExecIDs()
		for _, task := range tasks {
			// A step may have forged a record to name a bystander.
			if r, found, _ := store.Exec(task); found && (r.Catalog == root || catalog.Inside(root, r.Catalog)) {
				recorded(proc.ID{Boot: r.Boot, PID: r.PID, Start: r.Start})
			}
		}
	}
	return ids
}

func removeCatalog(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	// A step has left a folder read-only.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}
