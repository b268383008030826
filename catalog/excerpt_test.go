package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/st2/st2/catalog/spec"
)

func selection(f *spec.Fleet, word string) (said []string) {
	for use := spec.ToRoute; use <= spec.ToRender; use++ {
		ref, err := f.Select(word, "h", use)
		if err != nil {
			said = append(said, err.Error())
			continue
		}
		said = append(said, ref.Agent.Source.Path)
		if other := f.Housemate(ref.Agent); other != nil {
			said = append(said, other.Source.Path)
		}
		for i := range ref.Agent.Tasks {
			said = append(said, f.TaskName(ref.Agent, &ref.Agent.Tasks[i]))
		}
	}
	return said
}

func TestAnExcerptSelectsAsTheWholeCatalogDoes(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "c", "h.a", "g.a", "a.b", "h.a.b", "b.c", "h.b", "h.c.a"})
	rapid.Check(t, func(rt *rapid.T) {
		tr := newTree(t, nil)
		for i := range 6 {
			body := fmt.Sprintf("host %q; exec %q { command \"x\"; };", rapid.SampledFrom([]string{"h", "g"}).Draw(rt, "host"),
				rapid.SampledFrom([]string{"a", "b", "agent"}).Draw(rt, "task"))
			for _, field := range []string{"id", "address"} {
				if rapid.Bool().Draw(rt, "has") {
					body += fmt.Sprintf(" %s %q;", field, names.Draw(rt, field))
				}
			}
			if rapid.IntRange(0, 4).Draw(rt, "retired") == 0 {
				body += " retired #true;"
			}
			tr.write(fmt.Sprintf("d%d/f%d.kdl", i%5, i), fmt.Sprintf("agent %q { %s }", names.Draw(rt, "identity"), body))
		}
		l := NewLoader(tr, tr.root, "h")
		whole, _ := tr.refresh(l, ".")
		word := names.Draw(rt, "word")
		files, sure := l.Excerpt([]string{word})
		if !sure {
			rt.Fatalf("not sure: %v", whole.Issues())
		}
		if got, want := selection(LoadExcerpt(tr, tr.root, "h", files).Fleet, word), selection(whole.Fleet, word); !slices.Equal(got, want) {
			rt.Fatalf("%s:\n got %q\nwant %q", word, got, want)
		}
	})
}

func TestNoExcerptIsSureWhileAChangeIsUnread(t *testing.T) {
	const twin = `agent "twin" { address "a"; command "x" }`
	for name, c := range map[string]struct{ written, noticed string }{
		"an edit":                    {"agents/h/b/agent.kdl", "agents/h/b/agent.kdl"},
		"a new file":                 {"twin.kdl", "twin.kdl"},
		"a new folder":               {"agents/h/c/agent.kdl", "agents/h/c"},
		"lost events":                {"twin.kdl", "."},
		"the top of a workspace":     {"ws/agent.kdl", "ws/agent.kdl"},
		"an edit by the file's link": {"link", "link"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, map[string]string{
				"agents/h/a/agent.kdl": plainAgent, "agents/h/b/agent.kdl": plainAgent, "ws/file": "",
				"agents/h/w/agent.kdl": `agent { command "x"; workspace "$CATALOG/ws" }`,
			})
			tr.must(os.Link(tr.path("agents/h/w/agent.kdl"), tr.path("link")))
			l := NewLoader(tr, tr.root, "h")
			tr.refresh(l, ".")
			l.Notice(tr.path("agents/h/a/status"))
			if files, sure := l.Excerpt([]string{"a"}); !sure || len(files) != 1 {
				t.Fatalf("before: %v, %v", files, sure)
			}
			tr.write(c.written, twin)
			l.Notice(tr.path(c.noticed))
			if files, sure := l.Excerpt([]string{"a"}); sure {
				t.Errorf("sure of %v", files)
			}
			tr.refresh(l, ".")
			if files, sure := l.Excerpt([]string{"a"}); !sure || len(files) < 2 {
				t.Errorf("after: %v, %v", files, sure)
			}
		})
	}
}

func TestAWorkspaceUnderHomeIsNotSearched(t *testing.T) {
	const rel = "agents/h/a/agent.kdl"
	tr := newTree(t, map[string]string{"ws/src/example.kdl": plainAgent})
	tr.root, _ = filepath.EvalSymlinks(tr.root)
	tr.write(rel, fmt.Sprintf(`agent { command "x"; workspace "$HOME/%s/ws" }`, filepath.Base(tr.root)))
	link := filepath.Join(t.TempDir(), "home")
	tr.must(os.Symlink(filepath.Dir(tr.root), link))
	for home, agents := range map[string]int{filepath.Dir(tr.root): 1, link: 1, t.TempDir(): 2} {
		t.Setenv("HOME", home)
		tr.calls = nil
		if s := tr.load(); s.Fleet.Len() != agents || slices.Contains(tr.calls, "list ws") != (agents == 2) {
			t.Errorf("at home in %s: %s, by %v", home, summary(s), tr.calls)
		}
	}
}
