package version

import (
	"runtime/debug"
	"testing"
	"time"
)

func TestEveryKindOfBuildNamesItsSource(t *testing.T) {
	const hash = "0123456789abcdef0123456789abcdef01234567"
	checkout := func(modified string) debug.BuildInfo {
		return debug.BuildInfo{Settings: []debug.BuildSetting{
			{Key: "vcs.revision", Value: hash}, {Key: "vcs.time", Value: "2027-01-01T00:00:00Z"}, {Key: "vcs.modified", Value: modified},
		}}
	}
	module := func(version string) debug.BuildInfo { return debug.BuildInfo{Main: debug.Module{Version: version}} }
	now := time.Date(2027, 1, 4, 1, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		info       debug.BuildInfo
		line, spec string
	}{
		{checkout("false"), "st2 0.2.0 — running from local source (0123456, 3 days ago)", hash},
		{checkout("true"), "st2 0.2.0 — running from local source (0123456, 3 days ago, dirty)", "local-dirty." + hash},
		{module("v0.0.0-20270104000000-0123456789ab"), "st2 0.2.0+0123456 — committed 1 hour ago", "local.unknown"},
		{module("v0.1.1-0.20270101000000-0123456789ab"), "st2 0.2.0+0123456 — committed 3 days ago", "local.unknown"},
		{module("v0.1.0"), "st2 0.2.0+v0.1.0", "local.unknown"},
		{module("(devel)"), "st2 0.2.0+dev", "local.unknown"},
	} {
		source := fromBuildInfo(&c.info)
		if line, spec := source.Describe(now), source.AgentSpecRevision(); line != c.line || spec != c.spec {
			t.Errorf("got %q and %q, want %q and %q", line, spec, c.line, c.spec)
		}
	}
}
