package author

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/overlay"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// capture is a projection with what its files say. Wherever they were read,
// they are understood as if they lay in the live catalog.
type capture struct {
	*projection
	// source read the files, and met others on its way.
	source   *scanner
	others   []string
	settings spec.Settings
	// snapshot, and the rest, are there once the capture is interpreted.
	snapshot *catalog.Snapshot
	// copied holds the files that a render step copies, and lacking the places
	// in the projection where one looks in vain.
	copied  map[string]bool
	lacking []string
	// rest is what a live catalog says outside its projection.
	rest *catalog.Snapshot
}

// outside prepares to scan a real folder that is no part of the catalog.
func (c Catalog) outside(dir, what string) (*scanner, error) {
	info, err := c.FS.Lstat(dir)
	if err == nil && !info.Mode.IsDir() {
		return nil, fmt.Errorf("cannot use %s as the %s: it must be a real folder", dir, what)
	}
	if err == nil {
		dir, err = c.FS.Resolve(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the %s: %w", what, err)
	}
	return &scanner{Catalog: c, dir: dir}, c.checkOutside(dir, what)
}

func (c Catalog) checkOutside(dir, what string) error {
	if _, inside := c.rel(dir); inside && c.Root != "" {
		return fmt.Errorf("cannot use %s as the %s: it must lie outside the catalog", dir, what)
	}
	return nil
}

// gatherPrepared reads a prepared folder.
func (c Catalog) gatherPrepared(dir string) (*capture, error) {
	scan, err := c.outside(dir, "prepared folder")
	if err != nil {
		return nil, err
	}
	scan.prepared = true
	return scan.gather()
}

// capturePrepared also interprets it, and returns its real path.
func (c Catalog) capturePrepared(dir string) (*capture, string, error) {
	p, err := c.gatherPrepared(dir)
	if err != nil {
		return nil, "", err
	}
	return p, p.source.dir, p.interpret()
}

func (c Catalog) captureLive(raw bool) (*capture, error) {
	return (&scanner{Catalog: c, dir: c.Root, raw: raw}).capture()
}

func (s *scanner) capture() (*capture, error) {
	p, err := s.gather()
	if err != nil {
		return nil, err
	}
	return p, p.interpret()
}

// gather reads all the files of a projection, and parses no declaration.
func (s *scanner) gather() (_ *capture, err error) {
	p := &capture{source: s, settings: spec.DefaultSettings(), copied: map[string]bool{}}
	err = s.sized(func() (err error) {
		p.projection, p.others, err = s.structure()
		return err
	})
	if err == nil && !s.raw {
		err = s.configure(p)
	}
	if err == nil && s.dir == s.Root {
		err = s.gatherOutsiders(p)
	}
	return p, err
}

// configure adds the settings of catalog.kdl, and the profile modules that it names.
func (s *scanner) configure(p *capture) (err error) {
	config, found := p.files[configFile]
	if !found {
		return nil
	}
	view := overlay.New(s.FS)
	view.Put(s.abs(configFile), config.data, config.perm())
	p.settings, _ = catalog.LoadSettings(view, s.Root) // interpret refuses a broken file.
	for _, profile := range p.settings.Profiles {
		if rel, inside := s.rel(profile.Module(s.Root, s.Launch.Ambient)); inside {
			if !canHoldModule(rel) {
				return s.refuse(rel, "a profile module cannot lie in a control or state folder")
			}
			if p.files[rel], err = s.module(rel); err != nil {
				return err
			}
			p.modules = append(p.modules, rel)
		}
	}
	p.modules = slices.Compact(slices.Sorted(slices.Values(p.modules)))
	return nil
}

// root is the digest of an interpreted capture.
func (p *capture) root() Digest {
	if p.source.raw {
		return p.digest(rawDomain)
	}
	return p.digest(declarationDomain)
}

// isCoveredBy reports, without parsing, that d is a digest of exactly these
// files. It takes the .workspace folders that exist for the declared ones, so
// false proves nothing.
func (p *capture) isCoveredBy(d Digest) bool {
	if p.source.raw {
		return p.root() == d
	}
	presumed := projection{files: p.files, outsiders: p.outsiders, workspaces: p.standing}
	return presumed.digest(declarationDomain) == d
}

// over shows the projection in the catalog at root.
func (p *projection) over(f fsys.FS, root string) *overlay.View {
	view := overlay.New(f)
	view.PutDir(root)
	for rel, f := range p.files {
		view.Put(path.Join(root, rel), f.data, f.perm())
	}
	for _, rel := range p.workspaces {
		view.PutDir(path.Join(root, rel))
	}
	return view
}

// bundleOf returns agents/<host>/<identity> for a path inside one.
func bundleOf(rel string) (dir, rest string, inside bool) {
	parts := strings.SplitN(rel, "/", 4)
	if len(parts) < 4 || parts[0] != agentsDir {
		return "", "", false
	}
	return rel[:len(rel)-len(parts[3])-1], parts[3], true
}

// interpret parses the files, which it leaves as they are, and completes the
// projection with the workspaces that they name.
func (p *capture) interpret() (err error) {
	s := p.source
	if !s.raw {
		err = s.parse(p)
	}
	for i := 0; s.prepared && err == nil && i < len(p.others); i++ {
		err = s.strays(p.projection, p.others[i])
	}
	return err
}

func (s *scanner) parse(p *capture) error {
	var err error
	if p.snapshot, _, err = s.loader(p.over(nothing{s.FS}, s.Root)).RefreshAll(); err != nil {
		return err
	}
	for _, broken := range p.snapshot.BrokenFiles() {
		if _, name, _ := bundleOf(broken.Rel); name == declarationFile || broken.Rel == configFile {
			return s.refuse("", "the catalog fails full validation:\n"+broken.Issues.Err().Error())
		}
	}
	ctx := s.context(p.snapshot)
	for _, rel := range p.files.paths() {
		dir, name, _ := bundleOf(rel)
		if name != declarationFile {
			continue
		}
		agents := p.snapshot.Fleet.InFile(s.abs(rel))
		if len(agents) != 1 || !placesItself(agents[0]) || bundleDir(agents[0].Host, agents[0].Identity) != dir {
			return s.refuse(rel, "it must declare exactly one agent, and spell out the host and identity that its folders name")
		}
		if err := cmp.Or(s.workspaces(p, ctx, agents[0], dir), s.copies(p, ctx, agents[0], dir)); err != nil {
			return err
		}
	}
	p.workspaces = slices.Compact(slices.Sorted(slices.Values(p.workspaces)))
	return nil
}

func canHoldModule(rel string) bool {
	top, _, _ := strings.Cut(rel, "/")
	return isPlain(rel) && top != catalog.PTYDir && top != catalog.LogsDir
}

// isPlain reports a clean relative path that enters no control folder and no agent's state.
func isPlain(rel string) bool {
	_, rest, _ := bundleOf(rel)
	first, _, _ := strings.Cut(rest, "/")
	return !isState(first) && !slices.ContainsFunc(strings.Split(rel, "/"), func(name string) bool {
		return checkComponent("", name) != nil
	})
}

func (s *scanner) workspaces(p *capture, ctx spec.Context, a *spec.Agent, dir string) error {
	written := []string{a.Workspace}
	for _, t := range a.Tasks {
		written = append(written, t.Cwd)
	}
	for _, w := range written {
		if w == "" {
			continue
		}
		switch rel, inside := s.rel(ctx.Path(a, w)); {
		case inside && rel == dir+"/"+workspaceDir:
			p.workspaces = append(p.workspaces, rel)
		case inside:
			return s.refuse(dir+"/"+declarationFile, fmt.Sprintf(
				"it works in %q, but the only workspace inside the catalog may be the bundle's %s", w, workspaceDir))
		}
	}
	return nil
}

func (s *scanner) copies(p *capture, ctx spec.Context, a *spec.Agent, dir string) error {
	for _, op := range a.Render {
		if op.Kind != spec.RenderCopy {
			continue
		}
		from := spec.Expand(op.Source, ctx.RenderVars(a))
		places := []string{path.Clean(from)}
		if !path.IsAbs(from) {
			places = []string{s.abs(from), path.Join(a.Source.Dir, from)}
		}
		for _, place := range places {
			rel, inside := s.rel(place)
			allowed := inside && isPlain(rel) && (strings.HasPrefix(rel, dir+"/") || strings.HasPrefix(rel, templatesDir+"/"))
			_, found := p.files[rel]
			if allowed && found {
				p.copied[rel] = true
				break
			} else if allowed {
				p.lacking = append(p.lacking, rel)
				continue
			}
			if live, _ := fsys.Exists(s.FS, place); inside && (found || live) {
				return s.refuse(dir+"/"+declarationFile, fmt.Sprintf(
					"it copies %s, but a source inside the catalog must lie in the agent's own bundle or in %s", rel, templatesDir))
			}
		}
	}
	return nil
}

// checkPTYRoot wants terminals outside a catalog that is replaced as a whole.
func (c Catalog) checkPTYRoot(p *capture, verb string) error {
	if p.settings.PTYRoot == "" {
		return fmt.Errorf(`catalog %s requires an explicit external pty-root: put catalog { pty-root "/some/folder" } in %s`, verb, configFile)
	}
	root := c.ptyRoot(p)
	if resolved, err := c.FS.Resolve(root); err == nil {
		root = resolved
	}
	if _, inside := c.rel(root); inside {
		return fmt.Errorf("catalog %s requires pty-root outside the catalog, not %s", verb, root)
	}
	return nil
}

func (c Catalog) ptyRoot(p *capture) string {
	return p.settings.CatalogPTYRoot(c.Root, c.Launch.Ambient)
}
