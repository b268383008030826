// Package version says which source this binary was built from.
package version

import (
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

// Release is the semantic version of both programs.
const Release = "0.2.0"

// The linker sets these (-X) where the toolchain records no source.
var (
	revision   string // The full commit hash.
	commitUnix string
	dirty      string // Not empty when the tree had uncommitted changes.
	packaged   string // Not empty in a distribution package.
)

const (
	shortRevision = 7
	fullRevision  = 40
)

// Source identifies a build. Its zero value is an unstamped one.
type Source struct {
	// Revision is a commit hash or its prefix; for an installed release, its tag.
	Revision string
	// CommitUnix is 0 when unknown.
	CommitUnix int64
	Dirty      bool
	// Packaged marks a build that did not come from a checkout.
	Packaged bool
}

// Current returns the source of the running binary.
func Current() Source {
	var s Source
	if info, ok := debug.ReadBuildInfo(); ok {
		s = fromBuildInfo(info)
	}
	if s.Revision == "" {
		s = Source{Revision: revision, Dirty: dirty != ""}
		s.CommitUnix, _ = strconv.ParseInt(commitUnix, 10, 64)
	}
	s.Packaged = s.Packaged || packaged != ""
	return s
}

func fromBuildInfo(info *debug.BuildInfo) Source {
	var s Source
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			s.Revision = setting.Value
		case "vcs.time":
			s.CommitUnix = unix(time.RFC3339, setting.Value)
		case "vcs.modified":
			s.Dirty = setting.Value == "true"
		}
	}
	if s.Revision != "" || !strings.HasPrefix(info.Main.Version, "v") {
		return s
	}
	// `go install path@version` records only the module version. For an
	// untagged commit that ends in "<time>-<hash>".
	s = Source{Revision: info.Main.Version, Packaged: true}
	parts := strings.FieldsFunc(info.Main.Version, func(r rune) bool { return r == '-' || r == '.' })
	if n := len(parts); n > 2 {
		if s.CommitUnix = unix("20060102150405", parts[n-2]); s.CommitUnix != 0 {
			s.Revision = parts[n-1]
		}
	}
	return s
}

func unix(layout, text string) int64 {
	t, err := time.Parse(layout, text)
	if err != nil {
		return 0
	}
	return t.Unix()
}

func (s Source) shortRevision() string {
	if s.Revision == "" {
		return "dev"
	}
	if s.Revision[0] == 'v' {
		return s.Revision
	}
	return s.Revision[:min(len(s.Revision), shortRevision)]
}

// Short is "<release>+<short revision>".
func (s Source) Short() string { return Release + "+" + s.shortRevision() }

// Describe is the line that `st2 --version` prints.
func (s Source) Describe(now time.Time) string {
	switch {
	case s.Revision == "" || s.CommitUnix == 0:
		return "st2 " + s.Short()
	case s.Packaged:
		return "st2 " + s.Short() + " — committed " + ago(now.Unix()-s.CommitUnix)
	}
	detail := s.shortRevision() + ", " + ago(now.Unix()-s.CommitUnix)
	if s.Dirty {
		detail += ", dirty"
	}
	return "st2 " + Release + " — running from local source (" + detail + ")"
}

// AgentSpecRevision names the revision of the Agent Spec that this build reads.
func (s Source) AgentSpecRevision() string {
	switch {
	case s.Dirty && s.Revision != "":
		return "local-dirty." + s.Revision
	case len(s.Revision) == fullRevision:
		return s.Revision
	}
	return "local.unknown"
}

func ago(seconds int64) string {
	for _, unit := range [...]struct {
		name    string
		seconds int64
	}{{"day", 86400}, {"hour", 3600}, {"minute", 60}} {
		switch n := seconds / unit.seconds; {
		case n == 1:
			return "1 " + unit.name + " ago"
		case n > 1:
			return strconv.FormatInt(n, 10) + " " + unit.name + "s ago"
		}
	}
	return "just now"
}
