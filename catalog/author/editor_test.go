package author

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/disk"
)

func TestEditsKeepTheAuthorsLayout(t *testing.T) {
	for _, c := range []struct{ before, after string }{
		{"agent {\n\t\ta\n  b\n}\n", "agent {\n\t\ta\n  b\n\t\tname \"X\"\n}\n"},
		{"agent {\r\n  a // why\r\n  // last\r\n }", "agent {\r\n  a // why\r\n  // last\r\n  name \"X\"\r\n }"},
		{`agent { a }`, `agent { a; name "X" }`},
		{`agent { a; }`, `agent { a; name "X"; }`},
		{"agent {\n  a }", "agent {\n  a; name \"X\" }"},
		{"agent {\n  a \\\n}", "agent {\n  a; name \"X\" \\\n}"},
		{`agent "a" // none`, `agent "a" { name "X" } // none`},
		{`agent { }`, `agent {name "X" }`},
		{`agent { /-a }`, `agent {name "X"; /-a }`},
	} {
		set, err := setText("name", "X").apply("f", []byte(c.before), 0)
		must(t, err)
		cleared, err := setText("name", "").apply("f", set, 0)
		must(t, err)
		if string(set) != c.after || string(cleared) != c.before {
			t.Errorf("%q was set to %q and cleared to %q", c.before, set, cleared)
		}
	}
}

func TestExistingNodesChangeInPlace(t *testing.T) {
	suspend := childEdit{named("retired"), &element{"desired-state", "suspended", []spec.Pair{{Key: "reason", Value: "Paused"}}}}
	rebind := childEdit{binding("w"), &element{"resource", "w", []spec.Pair{{Key: "uri", Value: "b:"}, {Key: "reason"}}}}
	for _, c := range []struct {
		edit          childEdit
		before, after string
	}{
		{setText("name", "X"), ` name /* c */ #"old"# // d`, ` name /* c */ "X" // d`},
		{setText("name", "X"), ` name #"X"#`, ` name #"X"#`},
		{setText("name", ""), " a\n name \"X\"; // goes too\n b", " a\n b"},
		{setText("name", ""), ` name "X" /* stays */`, `  /* stays */`},
		{setText("name", ""), ` a; name "X"; b`, ` a; b`},
		{suspend, ` retired #true // old`, ` desired-state "suspended" reason="Paused" // old`},
		{rebind, ` resource "w" reason="r" uri="a:" _tag="t"`, ` resource "w" uri="b:" _tag="t"`},
	} {
		got, err := c.edit.apply("f", []byte("agent {\n"+c.before+"\n}"), 0)
		if must(t, err); string(got) != "agent {\n"+c.after+"\n}" {
			t.Errorf("%q became %q", c.before, got)
		}
	}
}

func TestAFileThatBreaksDuringAnEditIsRefusedByItsFlaw(t *testing.T) {
	for saved, want := range map[string]Code{
		worker("a", `name "A"`, `name "B"`):                  DuplicatePresentation,
		worker("a", `description "A"`, `description "A"`):    DuplicatePresentation,
		worker("a", `name "A" "B"`):                          MalformedPresentation,
		worker("a", `description 7`):                         MalformedPresentation,
		worker("a", retiredLine, retiredLine):                DuplicateLifecycle,
		worker("a", "retired #true", retiredLine):            DuplicateLifecycle,
		worker("a", `name "A"`, `description "B"`, `keep 7`): MalformedDeclaration,
		"agent {{":            MalformedDeclaration,
		worker("a", `id "b"`): TargetChanged,
	} {
		w, reads := newWorld(t, fleet), 0
		w.SetHook(func(step disk.Step) error {
			if step.Op == disk.Read && step.Path == root+"/"+at("a") {
				if reads++; reads == 2 {
					return w.Process("editor").Overwrite(step.Path, []byte(saved))
				}
			}
			return nil
		})
		if err := errorOf(w.catalog().Set(noWait, target, Name, new("X"))); CodeOf(err) != want || w.content()[at("a")] != saved {
			t.Errorf("%q: got %q (%v), want %q", saved, CodeOf(err), err, want)
		}
	}
}

func TestALayoutWithNoRoomForTheFieldIsRefused(t *testing.T) {
	// The backslash would carry the new node into the one that is commented out.
	_, err := setText("name", "X").apply("f", []byte("agent {\n  a\n  /-b \\\n}"), 0)
	if CodeOf(err) != UnsafeSourceShape {
		t.Errorf("got %q: %v", CodeOf(err), err)
	}
}

// declarationText draws a file of two agents, a and other, laid out in any way.
func declarationText(t *rapid.T) string {
	pick := func(label string, options ...string) string { return rapid.SampledFrom(options).Draw(t, label) }
	separators := []string{"; ", ";", " ;\n\t", "\n  ", "\n\n    ", " // name \"no\" }\n  ", "\n  /* a\n } */ ", "\n  /-name \"no\"\n  ", " \\\n ; "}
	text := pick("head", "", "\ufeff", "// agent {\n", "/-agent \"no\" { }\n", "agent \"other\" { host \"h\"; command \"x\"; name \"Other\" }\n")
	text += `agent "a"` + pick("opening", " {", " { ", " {\n  ", " { // why\n\t", " /-{ no } {\n ", " \\\n {")
	children := []string{`host "h"`, `command #"echo "}" // ;"#`}
	children = append(children, rapid.SliceOfNDistinct(rapid.SampledFrom([]string{
		`unknown 1 key=#null { name "inner" }`, "role \"\"\"\n  name\n  \"\"\"", "env {\n    A \"b\"\n  }", `resource "r" uri="a:b" /-no`, `(t)meta { x }`,
	}), 0, 3, rapid.ID).Draw(t, "children")...)
	for i, child := range rapid.Permutation(children).Draw(t, "order") {
		if i > 0 {
			text += pick("separator", separators...)
		}
		text += child
	}
	text += pick("closing", append(separators, "", " ", "\n", " /* c */ ", " \\\n", "; /-no ")...) + "}" + pick("tail", "", "\n", " // end", ";\n\n")
	return strings.ReplaceAll(text, "\n", pick("newline", "\n", "\r\n"))
}

// verb sets and clears one field, and says what setting does to an agent.
type verb struct {
	set    func(c Catalog, text string) (Edited, error)
	clear  func(c Catalog) (Edited, error)
	effect func(a *spec.Agent, text string)
}

var target = Target{Ref: "a"}

func textVerb(field Field, value func(string) string, effect func(*spec.Agent, string)) verb {
	return verb{
		func(c Catalog, text string) (Edited, error) { return c.Set(noWait, target, field, new(value(text))) },
		func(c Catalog) (Edited, error) { return c.Set(noWait, target, field, nil) }, effect,
	}
}

var verbs = []verb{
	textVerb(Name, strings.Clone, func(a *spec.Agent, text string) { a.Name = text }),
	textVerb(Description, strings.Clone, func(a *spec.Agent, text string) { a.Description = text }),
	textVerb(Address, func(string) string { return "new" }, func(a *spec.Agent, _ string) { a.Address, a.ExplicitAddress = "new", true }),
	{
		func(c Catalog, text string) (Edited, error) {
			return c.SetDesiredState(noWait, target, spec.Desired{State: spec.Suspended, Reason: text}, nil)
		},
		func(c Catalog) (Edited, error) {
			return c.SetDesiredState(noWait, target, spec.Desired{State: spec.Running}, nil)
		},
		func(a *spec.Agent, text string) { a.Desired = spec.Desired{State: spec.Suspended, Reason: text} },
	},
	{
		func(c Catalog, text string) (Edited, error) {
			return c.Bind(noWait, target, spec.Resource{Name: "z", URI: "a:b", Reason: text})
		},
		func(c Catalog) (Edited, error) { return c.Unbind(noWait, target, "z") },
		func(a *spec.Agent, text string) {
			a.Resources = append(a.Resources, spec.Resource{Name: "z", URI: "a:b", Reason: text})
		},
	},
}

func TestSettingChangesOneFieldAndClearingRestoresTheBytes(t *testing.T) {
	values := rapid.StringOfN(rapid.RuneFrom([]rune(`ab "\#{};/*=$é東`+"\u200e\ufeff")), 1, 12, -1).
		Filter(func(text string) bool { return spec.CheckName(text) == nil })
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			original := declarationText(t)
			w := newWorld(t, texts{at("a"): original})
			want := w.snapshot().Fleet
			edited, _ := want.ByBusIdentity("h.a")
			chosen := rapid.SliceOfNDistinct(rapid.IntRange(0, len(verbs)-1), 1, 3, rapid.ID).Draw(t, "verbs")
			for _, i := range append(chosen, chosen[0]) {
				text := values.Draw(t, "value")
				must(t, errorOf(verbs[i].set(w.catalog(), text)))
				if n := len(edited.Resources); i == len(verbs)-1 && n > 0 && edited.Resources[n-1].Name == "z" {
					edited.Resources = edited.Resources[:n-1]
				}
				verbs[i].effect(edited, text)
				onlyPlaces := cmp.Comparer(func(a, b spec.Source) bool { return a.Index == b.Index })
				if diff := cmp.Diff(want.Agents(), w.snapshot().Fleet.Agents(), onlyPlaces); diff != "" {
					t.Fatal(diff)
				}
			}
			for _, i := range rapid.Permutation(chosen).Draw(t, "clearing") {
				must(t, errorOf(verbs[i].clear(w.catalog())))
			}
			if got := w.content()[at("a")]; got != original {
				t.Fatalf("%q came back as %q", original, got)
			}
		}
	})
}

func FuzzSetThenClear(f *testing.F) {
	for _, seed := range []string{"agent", "agent {\n a\n}", "agent { a; /-b }", "agent {\r\n\ta \\\r\n}", "agent { /* c */ }"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		if _, _, err := parseAgent("f", []byte(src), 0); err != nil || strings.Contains(src, "name") {
			return
		}
		set, err := setText("name", "X").apply("f", []byte(src), 0)
		must(t, err)
		cleared, err := setText("name", "").apply("f", set, 0)
		if must(t, err); string(cleared) != src {
			t.Fatalf("%q was set to %q and cleared to %q", src, set, cleared)
		}
	})
}
