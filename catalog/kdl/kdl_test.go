package kdl

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// canonical prints nodes so that equal documents print alike.
func canonical(nodes []Node) string {
	var out []string
	for _, n := range nodes {
		parts := []string{annotated(n.Annotation) + Quote(n.Name)}
		props := map[string]string{}
		for _, e := range n.Entries {
			if e.Prop {
				props[e.Name] = canonicalValue(e.Value)
			} else {
				parts = append(parts, canonicalValue(e.Value))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(props)) {
			parts = append(parts, Quote(name)+"="+props[name])
		}
		if len(n.Children) > 0 {
			parts = append(parts, "{"+canonical(n.Children)+"}")
		}
		out = append(out, strings.Join(parts, " "))
	}
	return strings.Join(out, ";")
}

func annotated(a Annotation) string {
	if a.Typed {
		return "(" + Quote(a.Type) + ")"
	}
	return ""
}

func canonicalValue(v Value) string {
	text := v.Text
	if v.Kind == String {
		text = Quote(text)
	} else if v.Kind == Number && !strings.HasPrefix(text, "#") {
		n, _ := new(big.Rat).SetString(strings.ReplaceAll(text, "_", ""))
		text = n.RatString()
	}
	return annotated(v.Annotation) + text
}

func mustParse(t *testing.T, src string) []Node {
	t.Helper()
	doc, err := Parse("f.kdl", []byte(src))
	if err != nil {
		t.Fatalf("%q: %v", src, err)
	}
	return doc.Nodes
}

func TestOfficialCases(t *testing.T) {
	const suite = "../../../shared/kdl-tests"
	inputs, _ := filepath.Glob(suite + "/input/*.kdl")
	if len(inputs) == 0 {
		t.Skip("KDL's own test cases are not in " + suite)
	}
	for _, input := range inputs {
		src, err := os.ReadFile(input)
		if err != nil {
			t.Fatal(err)
		}
		doc, err := Parse(input, src)
		if mustFail := strings.HasSuffix(input, "_fail.kdl"); mustFail != (err != nil) {
			t.Errorf("%s: error %v", input, err)
		} else if !mustFail {
			want, err := os.ReadFile(filepath.Join(suite, "expected_kdl", filepath.Base(input)))
			if err != nil {
				t.Fatal(err)
			}
			if got, want := canonical(doc.Nodes), canonical(mustParse(t, string(want))); got != want {
				t.Errorf("%s:\n got %s\nwant %s", input, got, want)
			}
		}
	}
}

var accepted = map[string]string{
	"\ufeffa 1\r\nb\rc\u0085d\ve\ff\u2028g": `"a" 1;"b";"c";"d";"e";"f";"g"`,
	"a\u3000b\u00a0c":                       `"a" "b" "c"`,
	"/- kdl-version 2\na":                   `"a"`,
	"a{b;c}":                                `"a" {"b";"c"}`,
	`a "x"{}`:                               `"a" "x"`,
	`a "x"/-1 2`:                            `"a" "x" 2`,
	"a /-{x} {y}/-{z}":                      `"a" {"y"}`,
	"a /- // why\n k = 1 2":                 `"a" 2`,
	"/-\n\n(t)a {b}\nc":                     `"c"`,
	"a \\ // more\n  1 \\":                  `"a" 1`,
	"\\\na\n\\\n\nb":                        `"a";"b"`,
	"a k \\\n = \\\n (/*c*/ t ) 1":          `"a" "k"=("t")1`,
	"a /* x /* y */ \n */ 1":                `"a" 1`,
	`("")a ""="" k=1 k=2`:                   `("")"a" ""="" "k"=2`,
	"- + . +. -- .a <,> true_ r ?1 é":       `"-" "+" "." "+." "--" ".a" "<,>" "true_" "r" "?1" "é"`,
	"a -0xF_f 0o17 +0b1_0_ 011 1_0.5_e-1_":  `"a" -255 15 2 11 21/20`,
	"a #true #false #null #inf #-inf #nan":  `"a" #true #false #null #inf #-inf #nan`,
	`a "\"\\\b\f\n\r\t\s\u{0}\u{10FFFF}"`:   `"a" "\"\\\b\f\n\r\t \u{0}` + "\U0010ffff\"",
	"a \"x\\ \n\t y\\\\ z\"":                `"a" "xy\\ z"`,
	`a #""# #"\n"# ##""#"## #""x"#`:         `"a" "" "\\n" "\"#" "\"x"`,
	"a \"\"\"\n\"\"\"":                      `"a" ""`,
	"a \"\"\"\r\n  x\r\n \r\n     \r\n   \"\"y\\r\r\n  \"\"\"": `"a" "x\n\n\n \"\"y\r"`,
	"a \"\"\"\n  x \\\ny\n  \\s\n  \\\n   \"\"\"":              `"a" "x y\n "`,
	"a \"\"\"\n  \\\"\"\"\n  \"\"\"":                           `"a" "\"\"\""`,
	"a ##\"\"\"\n\t\"\"\"# \\n\n\t\"\"\"##":                    `"a" "\"\"\"# \\n"`,
}

// refused maps a document to its error's place and a part of its message.
var refused = map[string]string{
	"a\n  keep true":                 "2:8: KDL 2 spells this #true",
	`a r#"x"#`:                       `1:3: KDL 2 spells a raw string #"…"#`,
	`a r"x"`:                         "1:3: KDL 2 spells a raw",
	"a -inf":                         "1:3: KDL 2 spells this #-inf",
	"# note":                         "1:1: unexpected #: a comment starts with //",
	"a = 1":                          "1:3: unexpected =",
	"a\r\n{\r\n}":                    "2:1: expected a node name: a { belongs",
	"é \"x\ny\"":                     "1:3: this string is still open",
	"a #\"x\ny\"#":                   "1:3: this string is still open",
	`a ##"x"#`:                       "1:3: this string never ends",
	`a #"""#`:                        "1:3: a multi-line string starts",
	`a """x"""`:                      "1:3: a multi-line string starts",
	"a \"\"\"\n x\"\"\"":             "2:5: the closing",
	"a \"\"\"\n x\\\n \"\"\"":        "3:4: the closing",
	"a \"\"\"\n\tx\n \"\"\"":         "3:4: line 1 of this string",
	"a \"\"\"\n\\sx\n \"\"\"":        "3:4: line 1 of this string",
	`a "\/"`:                         "1:4: unknown escape",
	`a "\u{d800}"`:                   "1:4: unknown escape",
	`a "\u{110000}"`:                 "1:4: unknown escape",
	`a "\u{0000041}"`:                "1:4: unknown escape",
	`a "\u{}"`:                       "1:4: unknown escape",
	`a "x""y"`:                       "1:6: unexpected",
	"a b/c":                          "1:4: unexpected '/'",
	"a b[0]":                         "1:4: unexpected '['",
	"a 60s":                          "1:3: 60s is not a number",
	"a .5":                           "1:3: .5 is not",
	"a 1.":                           "1:3: 1. is not",
	"a 1._5":                         "1:3: 1._5 is not",
	"a 1e":                           "1:3: 1e is not",
	"a 0x_f":                         "1:3: 0x_f is not",
	"a 0o8":                          "1:3: 0o8 is not",
	"1 a":                            "1:1: a node name must be a string",
	"a (t)k=1":                       "1:3: the name of a property",
	"a k=":                           "1:5: expected a value",
	"a k=/-1 2":                      "1:5: expected a value",
	"a ()1":                          "1:4: expected a type name",
	"a (t)":                          "1:6: expected a value",
	"(t)/-a":                         "1:4: expected a node name",
	"a {} b":                         "1:6: a node ends with its block",
	"a {} {}":                        "1:6: a node ends with its block",
	"a /-{} 1":                       "1:8: a node ends with its block",
	"a /-;":                          "1:3: this /- has nothing",
	"a {/-}":                         "1:4: this /- has nothing",
	"/- /- a":                        "1:4: expected a node name",
	"a;;":                            "1:3: expected a node name",
	"a {\n b {\n}":                   "1:3: this block never ends",
	"a\n}":                           "2:1: this } closes nothing",
	"a /* /* */":                     "1:3: this comment never ends",
	`a \ b`:                          `1:3: a \ outside a string`,
	"a \ufeff":                       "1:3: the invisible character U+FEFF",
	"// \u202e":                      "1:4: the invisible character U+202E",
	"a \"\x7f\"":                     "1:4: the invisible character U+007F",
	"\xff\xfea\x00":                  "1:1: the file is not UTF-8",
	strings.Repeat("a{", MaxDepth+1): "1:130: blocks are nested",
}

func TestAccepted(t *testing.T) {
	for src, want := range accepted {
		if got := canonical(mustParse(t, src)); got != want {
			t.Errorf("%q:\n got %s\nwant %s", src, got, want)
		}
	}
}

func TestRefused(t *testing.T) {
	for src, want := range refused {
		if _, err := Parse("f.kdl", []byte(src)); err == nil || !strings.HasPrefix(err.Error(), "f.kdl:"+want) {
			t.Errorf("%q: got %v, want %s", src, err, want)
		}
	}
	if _, err := Parse("f.kdl", []byte(strings.Repeat("\n", MaxBytes+1))); err == nil {
		t.Error("an oversized file was accepted")
	}
}

func TestErrorShowsTheLine(t *testing.T) {
	_, err := Parse("f.kdl", []byte("a {\r\n\tkeep true // \u0090\r\n}"))
	if want := "\n     keep true // \ufffd\n          ^"; err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %q, want it to end in %q", err, want)
	}
}

func TestSpans(t *testing.T) {
	const src = "\ufeff(t)a 1 k = (u)\"v\" k=2 /-3 { b ; c } /-{ d } // e\nf"
	a := mustParse(t, src)[0]
	text := func(s Span) string { return src[s.Start:s.End] }
	got := fmt.Sprintf("%q", []string{
		text(a.Span), text(a.NameSpan), text(a.Block), src[a.HeadEnd:a.Block.Start], src[a.End:],
		text(a.Entries[1].Span), text(a.Entries[1].ValueSpan), text(a.Prop("k").Span), text(a.Args()[0].Span),
		text(a.Children[0].Span), src[a.Children[0].Span.End:a.Children[0].End], src[a.Children[1].End:a.Block.End],
	})
	want := fmt.Sprintf("%q", []string{
		`(t)a 1 k = (u)"v" k=2 /-3 { b ; c } /-{ d }`, "a", "{ b ; c }", " ", "f",
		`k = (u)"v"`, `(u)"v"`, "k=2", "1", "b", " ;", "}",
	})
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestInt(t *testing.T) {
	var got []string
	for _, e := range mustParse(t, `a 010 -0x1_0 0b11 1.0 "1" #inf 9223372036854775808`)[0].Entries {
		got = append(got, fmt.Sprint(e.Int()))
	}
	if want := []string{"10 true", "-16 true", "3 true", "0 false", "0 false", "0 false", "0 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzParse checks that any text survives Quote, and that the span of a node
// holds exactly that node.
func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{accepted, refused} {
		for src := range seeds {
			f.Add(src)
		}
	}
	f.Fuzz(func(t *testing.T, src string) {
		if utf8.ValidString(src) && mustParse(t, Quote(src))[0].Name != src {
			t.Fatalf("Quote changed %q", src)
		}
		doc, err := Parse("f.kdl", []byte(src))
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.Line < 1 || e.Column < 1 || e.Error() == "" {
				t.Fatalf("no position in %v", err)
			}
			return
		}
		for nodes := doc.Nodes; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Children...) {
			n := nodes[0]
			again := mustParse(t, src[n.Span.Start:n.Span.End])
			if len(again) != 1 || again[0].Name != n.Name || len(again[0].Children) != len(n.Children) ||
				!slices.EqualFunc(again[0].Entries, n.Entries, func(a, b Entry) bool { return a.Value == b.Value && a.Name == b.Name }) {
				t.Fatalf("the span of %q holds something else", n.Name)
			}
		}
	})
}
