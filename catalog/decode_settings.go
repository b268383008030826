package catalog

import (
	"time"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// settings reads catalog.kdl. Its grammar is closed: a misspelt pty-root
// would hide every running terminal.
func (d *decoder) settings(nodes []kdl.Node) {
	d.code = CatalogConfig
	s := spec.DefaultSettings()
	var names seen
	for i := range nodes {
		n := &nodes[i]
		if n.Name != "agent" && !d.straightQuotes(n, true) {
			continue
		}
		switch n.Name {
		case "catalog":
			d.once(&names, n, CatalogConfig)
			d.catalogBlock(n, &s)
		case "profile":
			if p := d.profile(n); s.Profile(p.Scheme) == nil {
				s.Profiles = append(s.Profiles, p)
			} else {
				d.fail(n, "profile %q is declared more than once: keep one", p.Scheme)
			}
		case "agent":
		default:
			d.fail(n, "unknown top-level node %q: %s holds catalog, profile and agent nodes", n.Name, SettingsFile)
		}
	}
	if d.errors == 0 {
		d.file.settings = &s
	}
	d.code = ParseError
}

func (d *decoder) catalogBlock(block *kdl.Node, s *spec.Settings) {
	var names seen
	for i := range d.block(block) {
		n := &block.Children[i]
		switch n.Name {
		case "check":
			d.jobCheck(n, s)
			continue
		case "pty-root":
			s.PTYRoot = d.nonEmpty(n)
		case "archive-after":
			s.ArchiveAfter = d.duration(n)
		case "escalate-after":
			s.EscalateAfter = d.wait(n)
		case "stuck-after":
			s.StuckAfter = d.wait(n)
		case "on-escalation":
			s.OnEscalation = d.nonEmpty(n)
		case "max-starting":
			s.MaxStarting = d.count(n, 1)
		case "max-awake":
			s.MaxAwake = d.count(n, 1)
		default:
			d.fail(n, "unknown setting %q: use pty-root, archive-after, escalate-after, on-escalation, check, max-starting, max-awake or stuck-after", n.Name)
			continue
		}
		d.once(&names, n, CatalogConfig)
	}
}

// wait refuses zero, which could as well mean "never" as "at once".
func (d *decoder) wait(n *kdl.Node) time.Duration {
	before := d.errors
	length := d.duration(n)
	if length == 0 && d.errors == before {
		d.fail(n, "%s must be longer than zero", n.Name)
	}
	return length
}

func (d *decoder) profile(block *kdl.Node) spec.Profile {
	p := spec.Profile{Class: spec.Coalesced}
	if p.Scheme, _ = d.label(block); !spec.ValidScheme(p.Scheme) {
		d.fail(block, `a profile is named by a URI scheme: write profile "issue" { … }`)
	}
	var names seen
	before := d.errors
	for i := range block.Children {
		n := &block.Children[i]
		switch n.Name {
		case "wasm":
			p.Wasm = d.nonEmpty(n)
		case "class":
			p.Class = choice(d, n, spec.Immediate, spec.Coalesced, spec.Silent)
		case "notify-chain":
			p.NotifyChain = d.flag(n)
		case "runtime":
			d.fail(n, "a profile's runtime is unsupported: remove it")
		default:
			d.fail(n, "unknown profile field %q: use wasm, class or notify-chain", n.Name)
			continue
		}
		d.once(&names, n, CatalogConfig)
	}
	if p.Wasm == "" && d.errors == before {
		d.fail(block, `profile %q requires wasm "PATH"`, p.Scheme)
	}
	return p
}
