package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

const maxPathsBytes = 1 << 20

// pathsFile lists the paths at which a catalog has been run, each after the
// folder's inode. A move takes the file along and keeps the inode; a copy gets another.
func pathsFile(s scope.Scope) string {
	return filepath.Join(s.Catalog, catalog.ControlDir, "paths."+string(s.Host))
}

// pathsOf returns the paths at which this very folder has been run, and its inode.
func pathsOf(s scope.Scope) (paths []string, inode uint64) {
	folder, _ := fsys.OS{}.Stat(s.Catalog)
	return pathsWhere(s, func(inode uint64) bool { return inode == folder.Inode }), folder.Inode
}

func pathsWhere(s scope.Scope, wanted func(inode uint64) bool) (paths []string) {
	data, _ := fsys.OS{}.ReadFile(pathsFile(s), maxPathsBytes) // Without it, the records still name the old path.
	for line := range strings.Lines(string(data)) {
		var was uint64
		var path string
		if _, err := fmt.Sscanf(line, "%d %q", &was, &path); err == nil && wanted(was) {
			paths = append(paths, path)
		}
	}
	return paths
}

// occupied reports that the folder at path is one that has been run there.
func occupied(path string, s scope.Scope) bool {
	there, _ := pathsOf(scope.NewScope(path, s.Host))
	return slices.Contains(there, path)
}

// stranded fails while something runs for a vanished folder that this one was
// copied from. That is a move to another filesystem, or a copy whose original
// has since moved; nothing tells which, so it signals nobody.
func stranded(s scope.Scope) error {
	folder, _ := fsys.OS{}.Stat(s.Catalog)
	for _, path := range pathsWhere(s, func(inode uint64) bool { return inode != folder.Inode }) {
		if occupied(path, s) {
			continue
		}
		var pids []string
		if resident := lastResident(scope.NewScope(path, s.Host)); resident.lives() {
			pids = append(pids, strconv.Itoa(resident.PID))
		}
		for _, id := range proc.Carrying(spec.EnvCatalog + "=" + path) {
			if mark := proc.MarkIn(proc.StartEnv(id.PID)); mark != (proc.Mark{}) && mark.Launch != proc.NoLaunch {
				pids = append(pids, strconv.Itoa(id.PID))
			}
		}
		if pids != nil {
			return fmt.Errorf("cannot reach what the catalog started at %s, which is gone; "+
				"run `st2 down` on the original if this is a copy, or else end these processes: PID %s", path, strings.Join(pids, " "))
		}
	}
	return nil
}

// notePath adds the scope's path to the list.
func notePath(s scope.Scope) error {
	paths, inode := pathsOf(s)
	if slices.Contains(paths, s.Catalog) {
		return nil
	}
	var data []byte
	for _, path := range append(paths, s.Catalog) {
		data = fmt.Appendln(data, inode, strconv.Quote(path))
	}
	if err := os.Mkdir(filepath.Dir(pathsFile(s)), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fsys.Replace(fsys.OS{}, pathsFile(s), data, fsys.Write{Perm: 0o600})
}

// Down stops the scope's supervisor and tasks, and first those that the catalog
// started before it was moved.
func Down(ctx context.Context, o Options) (messages.Report, error) {
	o.Mode = actors.Teardown
	var before messages.Report
	paths, _ := pathsOf(o.Scope)
	for _, path := range paths {
		if occupied(path, o.Scope) {
			continue // It is this one, or another has taken its place.
		}
		report, err := downAt(ctx, o, path)
		if err != nil {
			return report, fmt.Errorf("cannot stop what the catalog started at %s: %w", path, err)
		}
		before = joined(before, report)
	}
	report, err := Once(ctx, o)
	if err == nil {
		err = stranded(o.Scope)
	}
	return joined(before, report), err
}

// downAt stops all that runs under a former path, where nothing is declared.
func downAt(ctx context.Context, o Options, path string) (messages.Report, error) {
	snapshot, err := catalog.Load(fsys.OS{}, o.Scope.Catalog, o.Scope.Host)
	if err != nil {
		return messages.Report{}, err
	}
	o.PTYRoot = catalog.ProcessContext(o.Scope.Catalog, snapshot.Settings).PTYRoot
	o.Fixed = &effects.Fixed{Fleet: spec.NewFleet(nil), Settings: snapshot.Settings}
	o.Scope.Catalog, o.moved = path, true
	report, err := Once(ctx, o)
	if err == nil && report.Skipped != "" {
		err = errors.New(report.Skipped)
	}
	return report, err
}

func joined(first, second messages.Report) messages.Report {
	second.Outcomes = append(first.Outcomes, second.Outcomes...)
	second.Unfinished = second.Unfinished || first.Unfinished
	second.Add(first.Diagnostics)
	return second
}
