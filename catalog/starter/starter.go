// Package starter writes a first catalog: one root and one worker, which run
// without any account.
package starter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/ptyd/store"
)

const lead = `// The root of this host: the one agent without a supervisor.
agent "lead" {
  id "%s"
  host %s
  description "Gets the faults of the agents below it."
  command #"exec "${SHELL:-sh}""#

  // To run Claude Code here, replace the command with:
  //   workspace "$HOME/project"
  //   claude { prompt "Lead the work on this project." }
  //   delivery-readiness "credential"
}
`

const worker = `agent "worker" {
  id "%s"
  host %s
  supervisor "%s" // lead
  description "Prints the time once a minute."
  command "while :; do date; sleep 60; done"
}
`

const gitignore = `# What st2 and its agents write while they run.
/.st2/
/.st2.*.lock
/pty/
/logs/
.tmp-*
/agents/*/*/.workspace/
/agents/*/*/resources/
/agents/*/*/status
/agents/*/*/.status.tmp-*
/agents/*/*/harness-state
/agents/*/*/harness-context
/agents/*/*/.harness-*
`

// shortPTYRoot serves a catalog whose own path leaves no room for a socket's name.
const shortPTYRoot = "$HOME/.st2-pty"

const settings = `catalog {
  // The catalog's own path is too long to hold sockets.
  pty-root "` + shortPTYRoot + `"
}
`

type file struct{ path, text string }

// Write adds the starter agents of host to the catalog at root, which need
// not exist, and returns the files it wrote. It never replaces a file.
func Write(ctx context.Context, f fsys.FS, root string, host spec.Host, ambient spec.Lookup) ([]string, error) {
	if err := fsys.MkdirAll(f, root, 0o700, true); err != nil {
		return nil, fmt.Errorf("cannot create the catalog: %w", err)
	}
	unlock, err := catalog.Lock(ctx, f, root, fsys.Exclusive)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := catalog.CheckFences(f, root); err != nil {
		return nil, err
	}
	s, err := catalog.Load(f, root, host)
	if err != nil {
		return nil, err
	}
	files, err := plan(f, s, ambient)
	if err != nil {
		return nil, fmt.Errorf("cannot start a catalog in %s: %w", root, err)
	}
	var written []string
	for _, each := range files {
		err := fsys.MkdirAll(f, filepath.Dir(each.path), 0o755, true)
		if err == nil {
			err = fsys.Publish(f, each.path, []byte(each.text), fsys.Write{Perm: 0o644, Durable: true})
		}
		if err == nil {
			written = append(written, each.path)
		} else if !errors.Is(err, fs.ErrExist) {
			return written, fmt.Errorf("cannot write the catalog: %w", err)
		}
	}
	return written, nil
}

func plan(f fsys.FS, s *catalog.Snapshot, ambient spec.Lookup) ([]file, error) {
	if err := s.Issues().Err(); err != nil {
		return nil, err
	}
	if slices.Contains(s.Fleet.Hosts(), s.Host) {
		return nil, fmt.Errorf("host '%s' already has agents there; add one with `st2 agent new`", s.Host)
	}
	leadID, workerID := uuid.Must(uuid.NewV7()), uuid.Must(uuid.NewV7())
	host := kdl.Quote(string(s.Host))
	declaration := func(identity string) string {
		return filepath.Join(s.Root, catalog.AgentsDir, string(s.Host), identity, "agent.kdl")
	}
	files := []file{
		{declaration("lead"), fmt.Sprintf(lead, leadID, host)},
		{declaration("worker"), fmt.Sprintf(worker, workerID, host, leadID)},
	}
	for _, each := range files {
		if err := catalog.Decode(s.Root, each.path, []byte(each.text), s.Host).Issues.Err(); err != nil {
			return nil, err
		}
		if taken, _ := fsys.Exists(f, each.path); taken {
			return nil, fmt.Errorf("%s is in the way: move it", each.path)
		}
	}
	fits := func(settings spec.Settings) bool {
		return store.Root(settings.CatalogPTYRoot(s.Root, ambient)).CheckID(leadID.String()) == nil
	}
	// Moving the root of a catalog that has agents would hide their terminals.
	if s.Fleet.Len() == 0 && !fits(s.Settings) && fits(spec.Settings{PTYRoot: shortPTYRoot}) {
		files = slices.Insert(files, 0, file{filepath.Join(s.Root, catalog.SettingsFile), settings})
	}
	return append(files, file{filepath.Join(s.Root, ".gitignore"), gitignore}), nil
}
