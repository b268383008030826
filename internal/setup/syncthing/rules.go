// Package syncthing shares a catalog through the operator's Syncthing: the
// rules for what may travel, and the REST calls that set it up and report on it.
package syncthing

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/sys/fsys"
)

const (
	ignoreFile = ".stignore"
	markerDir  = ".stfolder"
	// pathsSuffix ends the name of a host's list of unusual shared paths.
	pathsSuffix = ".paths"
	rulesBytes  = 16 << 20

	heading = "// st2 keeps the rest of this file up to date. Rules of your own go above this line."
)

// The first rule that matches decides, and a rule for a folder covers its
// content. (?d) lets Syncthing delete a file that is all that keeps a moved folder.
var (
	neverShared = []string{
		"/.st2", "/.st2.*", "/pty", "/logs", ".git", ".workspace", ".env", "*.sock", "*.pid",
		"(?d).state.lock", "(?d).tmp-*", "(?d).*.tmp-*", "(?d).#*", "(?d).*.sw?", "(?d)*~", "(?d).DS_Store",
	}
	// The folders of agents are shared as well, or Syncthing would miss the
	// event of a new one, and with it the first files inside.
	usuallyShared = []string{
		"!/catalog.kdl", "!/_templates", "!/" + catalog.SyncDir, "!/" + catalog.InboxDir,
		"!/agents/*/*/agent.{kdl,toml,json}", "!/agents/*/*/status", "!/agents/*/*/resources",
		"/agents/*/*/*", "/agents/*/.*", "/agents/.*", "!/agents", "*",
	}
)

// Rules are the ignore rules of one catalog on one host.
type Rules struct {
	fs       fsys.FS
	snapshot *catalog.Snapshot
	hosts    hosts.Folder
	// private and shared hold what the declarations add to the usual rules.
	private, shared []string
}

// RulesFor works out what a catalog's declarations need.
func RulesFor(f fsys.FS, s *catalog.Snapshot, c spec.Context) Rules {
	r := Rules{fs: f, snapshot: s, hosts: hosts.Open(f, s.Root)}
	add := func(list *[]string, path string) {
		if catalog.Inside(s.Root, path) {
			*list = append(*list, s.Rel(path))
		}
	}
	add(&r.private, s.Settings.CatalogPTYRoot(s.Root, c.Ambient))
	for _, p := range s.Settings.Profiles {
		add(&r.shared, p.Module(s.Root, c.Ambient))
	}
	var workspaces []string
	for _, a := range s.Fleet.Agents() {
		add(&workspaces, c.Workspace(a))
		for _, task := range a.Tasks {
			for _, file := range task.EnvFiles {
				add(&r.private, c.Path(a, file))
			}
		}
		for _, path := range sharedPaths(a, c) {
			add(&r.shared, path)
		}
	}
	// Of a workspace that holds declarations, only the listed paths travel anyway.
	homes := map[string]bool{}
	for _, a := range s.Fleet.Agents() {
		for dir := a.Source.Dir; catalog.Inside(s.Root, dir); dir = filepath.Dir(dir) {
			homes[s.Rel(dir)] = true
		}
	}
	r.private = append(r.private, slices.DeleteFunc(workspaces, func(dir string) bool { return homes[dir] })...)
	r.private = tidy(slices.DeleteFunc(r.private, func(rel string) bool { return rel == catalog.PTYDir || isBundled(rel, ".workspace") }))
	r.shared = tidy(slices.DeleteFunc(r.shared, isUsual))
	return r
}

// sharedPaths lists an agent's declaration, its state and the sources of its render plan.
func sharedPaths(a *spec.Agent, c spec.Context) []string {
	paths := []string{a.Source.Path, filepath.Join(a.Source.Dir, "status"), filepath.Join(a.Source.Dir, "resources")}
	for _, op := range a.Render {
		if op.Kind != spec.RenderCopy {
			continue
		}
		switch source := spec.Expand(op.Source, c.RenderVars(a)); {
		case filepath.IsAbs(source):
			paths = append(paths, filepath.Clean(source))
		case catalog.IsTemplate(c.Catalog, filepath.Join(c.Catalog, source)):
		default:
			paths = append(paths, filepath.Join(c.Catalog, source), filepath.Join(a.Source.Dir, source))
		}
	}
	return paths
}

func isBundled(rel string, names ...string) bool {
	parts := strings.Split(rel, "/")
	return len(parts) == 4 && parts[0] == catalog.AgentsDir && slices.Contains(names, parts[3])
}

func isUsual(rel string) bool {
	return strings.HasPrefix(rel, catalog.TemplatesDir+"/") || isBundled(rel, "agent.kdl", "agent.toml", "agent.json", "status", "resources")
}

func tidy(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}

// pattern matches one path. A character that cannot stand in a rule matches as any.
func pattern(rel string) string {
	var b strings.Builder
	for i, c := range "/" + rel {
		switch {
		case c < ' ' || c == ' ' && i == len(rel):
			c = '?'
		case strings.ContainsRune(`\*?[]{}`, c):
			b.WriteByte('\\')
		}
		b.WriteRune(c)
	}
	return b.String()
}

// privatePatterns adds to the declared ones those of the old text that must
// outlast their declaration: all while a file does not load, and that of an env
// file for as long as the file is there.
func (r Rules) privatePatterns(old string) []string {
	declared := map[string]bool{}
	var lines []string
	for _, rel := range r.private {
		lines, declared[pattern(rel)] = append(lines, pattern(rel)), true
	}
	inDoubt := r.snapshot.SettingsErr != nil || len(r.snapshot.BrokenFiles()) > 0
	before, _, _ := strings.Cut(old, "\n!")
	for line := range strings.SplitSeq(before, "\n") {
		if line == heading || !strings.HasPrefix(line, "/") || declared[line] || slices.Contains(neverShared, line) {
			continue
		}
		info, err := r.fs.Stat(r.snapshot.Root + strings.NewReplacer(`\\`, `\`, `\`, "").Replace(line))
		if inDoubt || err == nil && info.Mode.IsRegular() {
			lines = append(lines, line)
		}
	}
	return lines
}

// text is st2's part of the file, to follow old. A host cannot know of an unusual
// path from a declaration that it ignores, so the hosts publish theirs.
func (r Rules) text(old string) string {
	lines := slices.Concat([]string{heading}, neverShared, r.privatePatterns(old))
	shared := r.ownPatterns()
	writers, _ := r.hosts.Writers(pathsSuffix) // What cannot be read now is added later.
	for _, host := range writers {
		data, _ := r.fs.ReadFile(r.hosts.Path(host, pathsSuffix), rulesBytes)
		for line := range strings.Lines(string(data)) {
			if line, whole := strings.CutSuffix(line, "\n"); whole && len(line) > 1 && line[0] == '/' {
				shared = append(shared, line)
			}
		}
	}
	for _, line := range tidy(shared) {
		lines = append(lines, "!"+line)
	}
	return strings.Join(append(lines, usuallyShared...), "\n") + "\n"
}

func (r Rules) ownPatterns() []string {
	var lines []string
	for _, rel := range r.shared {
		lines = append(lines, pattern(rel))
	}
	return lines
}

func (r Rules) path() string { return filepath.Join(r.snapshot.Root, ignoreFile) }

// read splits the file into the operator's part and st2's.
func (r Rules) read() (theirs, ours string, err error) {
	data, err := r.fs.ReadFile(r.path(), rulesBytes)
	theirs, ours, found := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), heading)
	if found {
		ours = heading + ours
	}
	return theirs, ours, fsys.IgnoreMissing(err)
}

// checkTheirs refuses a rule that could let a private file through.
func (r Rules) checkTheirs(theirs string) error {
	for i, line := range strings.Split(theirs, "\n") {
		rule := strings.NewReplacer("(?i)", "", "(?d)", "", "\ufeff", "").Replace(strings.TrimSpace(line))
		if strings.HasPrefix(rule, "!") || strings.HasPrefix(rule, "#include") {
			return fmt.Errorf("%s:%d: the rule %q could let sockets, locks, logs or workspaces leave this host: remove it", r.path(), i+1, line)
		}
	}
	return nil
}

// Write brings the rules up to date, and keeps the operator's own.
func (r Rules) Write() error {
	theirs, ours, err := r.read()
	if err == nil {
		err = r.checkTheirs(theirs)
	}
	if err == nil {
		err = r.publish()
	}
	if text := r.text(ours); err == nil && text != ours {
		if theirs != "" && !strings.HasSuffix(theirs, "\n") {
			theirs += "\n"
		}
		err = fsys.Replace(r.fs, r.path(), []byte(theirs+text), fsys.Write{Perm: 0o644, Durable: true})
	}
	if err != nil {
		return fmt.Errorf("cannot write the sync rules: %w", err)
	}
	return nil
}

func (r Rules) publish() error {
	var text strings.Builder
	for _, line := range r.ownPatterns() {
		text.WriteString(line + "\n")
	}
	path := r.hosts.Path(r.snapshot.Host, pathsSuffix)
	if old, _ := r.fs.ReadFile(path, rulesBytes); string(old) == text.String() {
		return nil
	}
	return fsys.Replace(r.fs, path, []byte(text.String()), fsys.Write{Perm: 0o644})
}

// Refresh is Write for a catalog whose rules st2 already keeps.
func (r Rules) Refresh() error {
	if _, ours, err := r.read(); ours == "" {
		return err
	}
	return r.Write()
}

// ErrNotShared reports a catalog that is in no Syncthing folder.
var ErrNotShared = errors.New("the catalog is not shared through Syncthing: run `st2 sync init`")

// Check fails if Syncthing could carry a private file, or would leave out a
// shared one. It needs no running Syncthing.
func (r Rules) Check() error {
	root := r.snapshot.Root
	for dir := root; dir != "/"; {
		dir = filepath.Dir(dir)
		if found, _ := fsys.Exists(r.fs, filepath.Join(dir, markerDir)); found {
			return fmt.Errorf("the catalog lies inside the Syncthing folder %s, where st2's rules do not apply: move it out", dir)
		}
	}
	theirs, ours, err := r.read()
	switch shared, _ := fsys.Exists(r.fs, filepath.Join(root, markerDir)); {
	case err != nil:
		return fmt.Errorf("cannot read the sync rules: %w", err)
	case !shared && ours == "":
		return ErrNotShared
	case ours == "":
		return fmt.Errorf("%s lacks st2's rules, so sockets, locks, logs and workspaces can leave this host: run `st2 sync init`", r.path())
	case ours != r.text(ours) || !r.hosts.Synced():
		return fmt.Errorf("the rules in %s are not those that the catalog needs: run `st2 sync init`", r.path())
	}
	return r.checkTheirs(theirs)
}

// Conflicts lists the copies that Syncthing has made of files that were changed
// on two hosts at once, relative to the catalog.
func (r Rules) Conflicts() []string {
	root := r.snapshot.Root
	var found []string
	var walk func(dir string, deep bool)
	walk = func(dir string, deep bool) {
		entries, _ := r.fs.ReadDir(dir) // Most of these folders need not exist.
		for _, e := range entries {
			if path := filepath.Join(dir, e.Name); catalog.IsConflictCopy(e.Name) {
				found = append(found, r.snapshot.Rel(path))
			} else if deep && e.Type.IsDir() {
				walk(path, true)
			}
		}
	}
	walk(root, false)
	walk(filepath.Join(root, catalog.TemplatesDir), true)
	walk(filepath.Join(root, catalog.SyncDir), false)
	for _, a := range r.snapshot.Fleet.Agents() {
		walk(a.Source.Dir, false)
		walk(filepath.Join(a.Source.Dir, "resources"), true)
	}
	return tidy(found)
}
