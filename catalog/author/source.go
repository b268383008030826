package author

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// SourceKind says whether a source is one file or a folder.
type SourceKind string

// The kinds of source.
const (
	SpecSource   SourceKind = "spec"
	BundleSource SourceKind = "bundle"
)

// Source is one agent's files, read once, so that what is checked is what is published.
type Source struct {
	Kind   SourceKind
	Digest Digest

	host     spec.Host
	identity spec.Identity
	files    tree
	folders  []string
}

func (s *Source) declaration() []byte { return s.files[declarationFile].data }

// ReadSpec captures a single declaration.
func ReadSpec(f fsys.FS, file string) (*Source, error) {
	if name := path.Base(file); !strings.HasSuffix(name, ".kdl") && name != declarationFile+".candidate" {
		return nil, fmt.Errorf("cannot publish %s: a spec must be named *.kdl or %s.candidate", file, declarationFile)
	}
	h, err := Catalog{FS: f}.hold(file)
	if err != nil {
		return nil, err
	}
	return NewSpec(file, h.data)
}

// NewSpec makes a source of a declaration's text. name appears in errors.
func NewSpec(name string, data []byte) (*Source, error) {
	s := &Source{Kind: SpecSource, Digest: digestOf(data), files: tree{declarationFile: {data: data}}}
	return s, s.identify(name)
}

// ReadBundle captures a folder with agent.kdl at its top.
func ReadBundle(f fsys.FS, dir string) (*Source, error) {
	scan, err := Catalog{FS: f}.outside(dir, "bundle")
	if err != nil {
		return nil, err
	}
	entries, err := scan.list("")
	var all found
	if err == nil {
		err = scan.sized(func() error {
			all = found{}
			return scan.take(&all, "", entries)
		})
	}
	if err != nil {
		return nil, err
	}
	s, h := &Source{Kind: BundleSource, files: all.files()}, newHasher(bundleDomain)
	for _, e := range all.entries {
		if e.folder {
			h.record(bundleFolder, e.path, file{})
			s.folders = append(s.folders, e.path)
		} else {
			h.record(bundleFile, e.path, e.file)
		}
	}
	s.Digest = h.digest()
	if _, ok := s.files[declarationFile]; !ok {
		return nil, fmt.Errorf("cannot publish %s: a bundle holds %s at its top", dir, declarationFile)
	}
	return s, s.identify(path.Join(dir, declarationFile))
}

func (s *Source) identify(name string) error {
	const unparsed = "candidate fails strict declaration parsing: %w"
	doc, err := kdl.Parse(name, s.declaration())
	if err != nil {
		return fmt.Errorf(unparsed, err)
	}
	if len(doc.Nodes) != 1 || doc.Nodes[0].Name != "agent" {
		return fmt.Errorf("cannot publish %s: it must hold exactly one top-level `agent` node", name)
	}
	file := catalog.Decode("/", "/"+declarationFile, s.declaration(), "localhost")
	for i := range file.Issues {
		file.Issues[i].Path = name
	}
	if err := file.Issues.Err(); err != nil {
		return fmt.Errorf(unparsed, err)
	}
	agents := file.Agents
	if len(agents) != 1 || !placesItself(agents[0]) {
		return fmt.Errorf("cannot publish %s: it must spell out its identity and its host", name)
	}
	s.host, s.identity = agents[0].Host, agents[0].Identity
	return cmp.Or(checkComponent("a host", s.host), checkComponent("an identity", s.identity))
}

func placesItself(a *spec.Agent) bool {
	return a.Source.IdentityFrom == spec.FromDeclaration && a.Source.HostFrom == spec.FromDeclaration
}
