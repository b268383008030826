// Package starter writes a first catalog: one root and one worker that run
// without any account, or a team of coding agents.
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

const leadName = "lead"

type file struct{ path, text string }

type declaration struct {
	identity spec.Identity
	text     string
}

// Agents are those that a catalog starts with: Plain, or a Team.
type Agents interface {
	declare(host spec.Host, leadID spec.AgentID) []declaration
}

// Plain is a shell and a clock.
type Plain struct{}

func (Plain) declare(host spec.Host, leadID spec.AgentID) []declaration {
	quoted := kdl.Quote(string(host))
	return []declaration{{leadName, fmt.Sprintf(lead, leadID, quoted)}, {"worker", fmt.Sprintf(worker, newID(), quoted, leadID)}}
}

func newID() spec.AgentID { return spec.AgentID(uuid.Must(uuid.NewV7()).String()) }

// Check says why Write would refuse, and writes nothing.
func Check(f fsys.FS, root string, host spec.Host, ambient spec.Lookup, agents Agents) error {
	if present, err := fsys.Exists(f, root); !present {
		return err
	}
	_, err := prepare(f, root, host, ambient, agents)
	return err
}

// Write adds the starter agents of host to the catalog at root, which need
// not exist, and returns the files it wrote. It never replaces a file, and
// after an error it leaves none.
func Write(ctx context.Context, f fsys.FS, root string, host spec.Host, ambient spec.Lookup, agents Agents) ([]string, error) {
	if err := fsys.MkdirAll(f, root, 0o700, true); err != nil {
		return nil, fmt.Errorf("cannot create the catalog: %w", err)
	}
	unlock, err := catalog.Lock(ctx, f, root, fsys.Exclusive)
	if err != nil {
		return nil, err
	}
	defer unlock()
	files, err := prepare(f, root, host, ambient, agents)
	if err != nil {
		return nil, err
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
			for _, path := range written {
				err = errors.Join(err, fsys.Discard(f, path))
			}
			return nil, fmt.Errorf("cannot write the catalog: %w", err)
		}
	}
	return written, nil
}

func prepare(f fsys.FS, root string, host spec.Host, ambient spec.Lookup, agents Agents) ([]file, error) {
	if err := catalog.CheckFences(f, root); err != nil {
		return nil, err
	}
	s, err := catalog.Load(f, root, host)
	if err != nil {
		return nil, err
	}
	files, err := plan(f, s, ambient, agents)
	if err != nil {
		return nil, fmt.Errorf("cannot start a catalog in %s: %w", root, err)
	}
	return files, nil
}

func plan(f fsys.FS, s *catalog.Snapshot, ambient spec.Lookup, agents Agents) ([]file, error) {
	if err := s.Issues().Err(); err != nil {
		return nil, err
	}
	if slices.Contains(s.Fleet.Hosts(), s.Host) {
		return nil, fmt.Errorf("host '%s' already has agents there; add one with `st2 agent new`, or set CATALOG to a new folder", s.Host)
	}
	leadID := newID()
	var files []file
	for _, d := range agents.declare(s.Host, leadID) {
		files = append(files, file{filepath.Join(s.Root, catalog.AgentsDir, string(s.Host), string(d.identity), "agent.kdl"), d.text})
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
		return store.Root(settings.CatalogPTYRoot(s.Root, ambient)).CheckID(string(leadID)) == nil
	}
	// Moving the root of a catalog that has agents would hide their terminals.
	if s.Fleet.Len() == 0 && !fits(s.Settings) && fits(spec.Settings{PTYRoot: shortPTYRoot}) {
		files = slices.Insert(files, 0, file{filepath.Join(s.Root, catalog.SettingsFile), settings})
	}
	return append(files, file{filepath.Join(s.Root, ".gitignore"), gitignore}), nil
}
