package author

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
)

const (
	configFile      = catalog.SettingsFile
	agentsDir       = catalog.AgentsDir
	declarationFile = "agent.kdl"
	templatesDir    = catalog.TemplatesDir
	workspaceDir    = ".workspace"
)

// A transaction holds its files in memory, so it refuses more than this.
const (
	maxFileBytes  = 64 << 20
	maxTotalBytes = 1 << 30
	maxDepth      = 64
	// Past this much, a scan adds up all the sizes before it reads on.
	maxUnsizedBytes = 64 << 20

	maxTemplateDepth = 8
	maxTemplates     = 256
	maxTemplateBytes = 1 << 20
	maxTemplateTotal = 32 << 20
)

var (
	controlNames  = []string{".git", ".st2"}
	templateBans  = []string{"pty", "resources", "archive", "inbox", "status"}
	leftoverNames = []string{".agent.kdl.presentation-", ".agent.kdl.publish-", ".catalog-apply-file-"}
	stateNames    = []string{
		workspaceDir, "resources", "archive", "inbox", "status", "harness-state", "harness-context",
		".harness-state.seq", ".harness-state.lock", ".harness-context.lock",
	}
)

// isState reports whether a name at the top of a bundle belongs to the running agent.
func isState(name string) bool {
	return slices.Contains(stateNames, name) || strings.HasPrefix(name, ".status.tmp-")
}

func isLeftover(name string) bool {
	return slices.ContainsFunc(leftoverNames, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// scanner reads files below one folder without following a symlink.
type scanner struct {
	Catalog
	dir string
	// prepared allows nothing but the projection; raw refuses hard links.
	prepared, raw bool
	bytes         atomic.Int64
	// sizing makes read skip the content once bytes has passed maxUnsizedBytes.
	sizing bool
}

// found is what a scan has met so far, depth first.
type found struct {
	entries             []entry
	leftovers, standing []string
	// others lie outside the projection, unless a declaration turns out to name them.
	others []string
}

type entry struct {
	path   string
	folder bool
	file
}

func (s *scanner) refuse(rel, why string) error {
	return fmt.Errorf("cannot capture %s: %s", path.Join(s.dir, rel), why)
}

func (s *scanner) list(rel string) ([]fsys.Entry, error) {
	entries, err := s.FS.ReadDir(path.Join(s.dir, rel))
	if err != nil {
		return nil, s.refuse(rel, err.Error())
	}
	return entries, nil
}

func (s *scanner) read(rel string) (file, error) {
	at, limit := path.Join(s.dir, rel), maxFileBytes
	template := strings.HasPrefix(rel, templatesDir+"/")
	if template {
		limit = maxTemplateBytes
	}
	info, err := s.FS.Lstat(at)
	switch {
	case err != nil:
		return file{}, fmt.Errorf("cannot capture a file: %w", err)
	case info.Mode&fs.ModeSymlink != 0:
		return file{}, s.refuse(rel, "it is a symlink; put the real file or folder there")
	case !info.Mode.IsRegular():
		return file{}, s.refuse(rel, "it is not a regular file")
	case !utf8.ValidString(rel):
		return file{}, s.refuse(rel, "its name is not UTF-8; rename it")
	case info.Links > 1 && (template || s.raw):
		return file{}, s.refuse(rel, "it is a hard link; put a copy there")
	case info.Size > int64(limit):
		return file{}, s.refuse(rel, fmt.Sprintf("it is larger than %d MiB", limit>>20))
	case s.bytes.Add(info.Size) > maxTotalBytes:
		return file{}, s.refuse("", fmt.Sprintf("its files come to more than %d MiB", maxTotalBytes>>20))
	case s.sizing && s.bytes.Load() > maxUnsizedBytes:
		return file{}, nil
	}
	data, err := s.FS.ReadFile(at, limit)
	if err != nil {
		return file{}, fmt.Errorf("cannot capture a file: %w", err)
	}
	return file{data, info.Mode&0o111 != 0, &info}, nil
}

// sized runs a scan, twice if it is large, so that too much is refused unread.
func (s *scanner) sized(scan func() error) error {
	s.sizing = true
	err := scan()
	if s.sizing = false; err != nil || s.bytes.Load() <= maxUnsizedBytes {
		return err
	}
	s.bytes.Store(0)
	return scan()
}

// take adds the listed entries of a folder, and everything below them.
func (s *scanner) take(into *found, dir string, entries []fsys.Entry) error {
	for _, e := range entries {
		rel := path.Join(dir, e.Name)
		switch {
		case slices.Contains(controlNames, e.Name):
			return s.refuse(rel, "that name is reserved; move it out")
		case isLeftover(e.Name) && s.prepared:
			return s.refuse(rel, "it is a temporary; delete it")
		case isLeftover(e.Name):
			into.leftovers = append(into.leftovers, rel)
		case e.Type.IsDir():
			if err := s.descend(into, rel); err != nil {
				return err
			}
		default:
			f, err := s.read(rel)
			if err != nil {
				return err
			}
			into.entries = append(into.entries, entry{path: rel, file: f})
		}
	}
	return nil
}

func (s *scanner) descend(into *found, dir string) error {
	if strings.Count(dir, "/") >= maxDepth {
		return s.refuse(dir, fmt.Sprintf("it is more than %d folders deep", maxDepth))
	}
	entries, err := s.list(dir)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		into.others = append(into.others, dir)
	}
	into.entries = append(into.entries, entry{path: dir, folder: true})
	return s.take(into, dir, entries)
}

// folders lists the folders in dir. A symlink refuses, since a write would follow it.
func (s *scanner) folders(into *found, dir string) ([]string, error) {
	entries, err := s.list(dir)
	if len(entries) == 0 {
		into.others = append(into.others, dir)
	}
	var folders []string
	for _, e := range entries {
		rel := dir + "/" + e.Name
		switch {
		case e.Type&fs.ModeSymlink != 0:
			return nil, s.refuse(rel, "it is a symlink; put the real folder there")
		case e.Type.IsDir() && !slices.Contains(controlNames, e.Name):
			folders = append(folders, rel)
		default:
			into.others = append(into.others, rel)
		}
	}
	return folders, err
}

func (s *scanner) agents(into *found) error {
	hosts, err := s.folders(into, agentsDir)
	if err != nil {
		return err
	}
	var bundles []string
	for _, host := range hosts {
		more, err := s.folders(into, host)
		if err != nil {
			return err
		}
		bundles = append(bundles, more...)
	}
	parts := make([]found, len(bundles))
	err = s.each(len(bundles), func(i int) error {
		entries, err := s.list(bundles[i])
		if !slices.ContainsFunc(entries, func(e fsys.Entry) bool { return e.Name == declarationFile }) {
			parts[i].others = []string{bundles[i]}
			return err
		}
		return s.bundle(&parts[i], bundles[i], entries)
	})
	for _, part := range parts {
		into.entries = append(into.entries, part.entries...)
		into.leftovers = append(into.leftovers, part.leftovers...)
		into.standing = append(into.standing, part.standing...)
		into.others = append(into.others, part.others...)
	}
	return err
}

func (s *scanner) bundle(into *found, dir string, entries []fsys.Entry) error {
	return s.take(into, dir, slices.DeleteFunc(entries, func(e fsys.Entry) bool {
		if e.Name == workspaceDir {
			into.standing = append(into.standing, dir+"/"+e.Name)
		}
		if isState(e.Name) && s.prepared {
			into.others = append(into.others, dir+"/"+e.Name)
		}
		return isState(e.Name)
	}))
}

func (s *scanner) templates(into *found) error {
	first := len(into.entries)
	if err := s.descend(into, templatesDir); err != nil {
		return err
	}
	count, total := 0, 0
	for _, e := range into.entries[first:] {
		if !e.folder {
			count, total = count+1, total+len(e.data)
		}
		switch {
		case slices.Contains(templateBans, path.Base(e.path)):
			return s.refuse(e.path, "that name is reserved for runtime state; rename it")
		case strings.Count(e.path, "/") > maxTemplateDepth:
			return s.refuse(e.path, fmt.Sprintf("templates may be at most %d levels deep", maxTemplateDepth))
		case count > maxTemplates:
			return s.refuse(templatesDir, fmt.Sprintf("it holds more than %d files", maxTemplates))
		case total > maxTemplateTotal:
			return s.refuse(templatesDir, fmt.Sprintf("it holds more than %d MiB", maxTemplateTotal>>20))
		}
	}
	return nil
}

// structure reads the projected files that can be found without parsing, and
// names what else it met.
func (s *scanner) structure() (p *projection, others []string, err error) {
	var all found
	entries, err := s.list("")
	for _, e := range entries {
		switch {
		case e.Name == configFile && e.Type.IsDir():
			err = s.refuse(e.Name, "it is not a regular file")
		case e.Name == configFile || isLeftover(e.Name) && !e.Type.IsDir():
			err = s.take(&all, "", []fsys.Entry{e})
		case e.Name != agentsDir && e.Name != templatesDir:
			all.others = append(all.others, e.Name)
		case !e.Type.IsDir():
			err = s.refuse(e.Name, "it is not a real folder")
		case e.Name == agentsDir:
			err = s.agents(&all)
		default:
			err = s.templates(&all)
		}
		if err != nil {
			break
		}
	}
	slices.Sort(all.standing)
	return &projection{files: all.files(), standing: all.standing, leftovers: all.leftovers}, all.others, err
}

func (f *found) files() tree {
	files := make(tree, len(f.entries))
	for _, e := range f.entries {
		if !e.folder {
			files[e.path] = e.file
		}
	}
	return files
}

// module reads a profile module, which may lie anywhere below real folders.
func (s *scanner) module(rel string) (file, error) {
	at := path.Join(s.dir, rel)
	resolved, err := s.FS.Resolve(at)
	if errors.Is(err, fs.ErrNotExist) {
		return file{}, s.refuse(rel, configFile+" names this profile module, but it is missing")
	}
	if err == nil && resolved != at {
		return file{}, s.refuse(rel, "a profile module cannot be reached through a symlink")
	}
	return s.read(rel)
}

// strays refuses whatever a prepared folder holds at rel beyond its projection.
func (s *scanner) strays(p *projection, rel string) error {
	if _, projected := p.files[rel]; projected {
		return nil
	}
	_, workspace := slices.BinarySearch(p.workspaces, rel)
	if !workspace && !slices.ContainsFunc(p.modules, func(m string) bool { return strings.HasPrefix(m, rel+"/") }) {
		return s.refuse(rel, "a prepared folder holds only declarations, bundle files, templates and profile modules; remove it")
	}
	if info, err := s.FS.Lstat(path.Join(s.dir, rel)); err != nil || !info.Mode.IsDir() {
		return s.refuse(rel, "it is not a real folder")
	}
	entries, err := s.list(rel)
	for _, e := range entries {
		if err := s.strays(p, rel+"/"+e.Name); err != nil {
			return err
		}
	}
	return err
}
