package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/cmd/internal/companion"
)

func TestEachLaunchMeansWhatItDoesToST2(t *testing.T) {
	for _, body := range []string{
		`argv "cat"; ding`,
		`id "a-1"; argv "cat"; ding`,
		`claude { prompt "Go, -- now"; }`,
		`codex { prompt "p"; }; allow-bus`,
		`pi { prompt "p"; }; allow-bus "why" "logs"`,
		`argv "claude" "--" "x"; deliver "mcp"`,
	} {
		file := catalog.Decode("/cat", "/cat/a/agent.kdl", []byte(`agent "a" { `+body+`; }`), "lab")
		if err := file.Issues.Err(); err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		a := file.Agents[0]
		lowered, err := spec.Lower(a, &a.Tasks[len(a.Tasks)-1], spec.Context{Catalog: "/cat", Self: "st2", Companion: "small"})
		if err != nil || lowered.Argv[0] != "small" {
			t.Fatalf("%s: %q, %v", body, lowered.Argv, err)
		}
		var want struct {
			Catalog string
			Host    spec.Host
			Ding    companion.Ding   `cmd:""`
			Driver  companion.Driver `cmd:""`
		}
		if _, err := kong.Must(&want).Parse(lowered.Argv[1:]); err != nil {
			t.Fatal(err)
		}
		got, ok := parseLaunch(lowered.Argv[1:])
		if !ok || got.catalog != want.Catalog || got.host != want.Host || !cmp.Equal(got.ding, &want.Ding) && !cmp.Equal(got.driver, &want.Driver) {
			t.Errorf("%q: got %+v, %+v, %+v, want %+v", lowered.Argv, got, got.ding, got.driver, want)
		}
	}
}

// The linter sees only what a package imports itself.
func TestItLinksNoHeavyLibrary(t *testing.T) {
	linked, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(linked), "/internal/mail/ding\n") {
		t.Fatalf("%v\n%s", err, linked)
	}
	for _, heavy := range []string{"protoactor", "prometheus", "charm", "kong", "html/template", "/internal/view", "/internal/ops", "/internal/daemon\n"} {
		if strings.Contains(string(linked), heavy) {
			t.Errorf("it links %s", heavy)
		}
	}
}
