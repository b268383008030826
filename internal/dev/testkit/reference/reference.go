// Package reference writes a program's part of docs/commands.md from kong's
// model of its command line, and checks that the page is current.
package reference

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/st2/st2/internal/dev/testkit"
)

// worthRepeating is the length up to which a shape is given again, and not referred to.
const worthRepeating = 80

var update = flag.Bool("update", false, "rewrite docs/commands.md")

// Check fails unless the page's section for app is current. With -update it rewrites that section.
// The raw commands pass on JSON that they have not encoded.
func Check(t *testing.T, app *kong.Application, raw ...string) {
	t.Helper()
	path := filepath.Join(testkit.Root(t), "docs", "commands.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	heading := "\n## " + app.Name + "\n"
	before, rest, found := strings.Cut(string(page), heading)
	if !found {
		t.Fatalf("%s lacks the heading %q", path, strings.TrimSpace(heading))
	}
	end := strings.Index(rest, "\n## ")
	if end < 0 {
		end = len(rest)
	}
	source, err := loadProgram()
	if err != nil {
		t.Fatal(err)
	}
	firstToPrint := map[string]string{}
	results := func(n *kong.Node) []string {
		shapes := source.results(n.Target.Type().Name())
		if len(shapes) == 0 && slices.ContainsFunc(n.Flags, func(f *kong.Flag) bool { return f.Name == "json" && f.IsBool() }) && !slices.Contains(raw, name(n)) {
			t.Errorf("cannot find what `%s --json` prints", name(n))
		}
		for i, s := range shapes {
			item, list := strings.CutPrefix(s, "[")
			if list {
				item = strings.TrimSuffix(item, "]")
			}
			if first := firstToPrint[item]; first != "" && len(item) > worthRepeating {
				shapes[i] = strings.Replace(s, item, "{as in "+first+"}", 1)
			} else if len(shapes) == 1 {
				firstToPrint[item] = name(n)
			}
		}
		return shapes
	}
	switch current := section(app, results); {
	case rest[:end] == current:
	case *update:
		if err := os.WriteFile(path, []byte(before+heading+current+rest[end:]), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("docs/commands.md does not match the commands of %s: run `make docs`", app.Name)
	}
}

// resultsOf gives the shapes of a command's JSON.
type resultsOf func(*kong.Node) []string

func section(app *kong.Application, results resultsOf) string {
	var out strings.Builder
	prose(&out, app.Help)
	index(&out, app.Node)
	options(&out, "Every command takes", app.Node)
	for _, child := range shown(app.Node) {
		command(&out, child, results)
	}
	return out.String()
}

func shown(n *kong.Node) (children []*kong.Node) {
	for _, child := range n.Children {
		if !child.Hidden {
			children = append(children, child)
		}
	}
	return children
}

// name is the command as typed. Kong's own path includes the aliases.
func name(n *kong.Node) string {
	if n.Parent == nil {
		return n.Name
	}
	return name(n.Parent) + " " + n.Name
}

// index links to the top-level commands, under the help's headings.
func index(out *strings.Builder, root *kong.Node) {
	var titles []string
	links := map[string][]string{}
	for _, child := range shown(root) {
		title := "Commands"
		if child.Group != nil && child.Group.Title != "" {
			title = child.Group.Title
		}
		if links[title] == nil {
			titles = append(titles, title)
		}
		links[title] = append(links[title], fmt.Sprintf("[%s](#%s-%[1]s)", child.Name, root.Name))
	}
	out.WriteString("\n")
	for _, title := range titles {
		fmt.Fprintf(out, "- %s: %s\n", title, strings.Join(links[title], ", "))
	}
}

func command(out *strings.Builder, n *kong.Node, results resultsOf) {
	fmt.Fprintf(out, "\n%s %s\n", strings.Repeat("#", len(strings.Fields(name(n)))+1), name(n))
	summary := n.Help
	if len(n.Aliases) > 0 {
		summary += " Also `" + strings.Join(n.Aliases, "`, `") + "`."
	}
	prose(out, summary+"\n\n"+n.Detail)
	children := shown(n)
	if len(children) == 0 {
		options(out, "Takes", n)
		if shapes := results(n); len(shapes) > 0 {
			fmt.Fprintf(out, "\nJSON: `%s`\n", strings.Join(shapes, "`, or `"))
		}
		return
	}
	options(out, "Each subcommand takes", n)
	for _, child := range children {
		command(out, child, results)
	}
}

// prose writes help text, with its examples as code.
func prose(out *strings.Builder, text string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if example, ok := strings.CutPrefix(paragraph, "Example: "); ok {
			fmt.Fprintf(out, "\n```sh\n%s\n```\n", example)
		} else {
			fmt.Fprintf(out, "\n%s\n", markdown(paragraph))
		}
	}
}

// options writes the arguments and the flags that n itself declares.
func options(out *strings.Builder, title string, n *kong.Node) {
	var rows strings.Builder
	row := func(spelling string, v *kong.Value) {
		help := v.Help
		if v.HasDefault && v.Default != "" && !strings.Contains(help, "Default") {
			help += " Default: " + v.Default + "."
		}
		if v.Flag != nil && v.Required {
			help += requirement(v.Flag, n.Flags)
		}
		cells := strings.NewReplacer("|", `\|`, "\n", " ")
		fmt.Fprintf(&rows, "| `%s` | %s |\n", cells.Replace(spelling), cells.Replace(markdown(help)))
	}
	for _, argument := range n.Positional {
		row(argument.Summary(), argument)
	}
	for _, f := range n.Flags {
		if !f.Hidden {
			row(f.String(), f.Value)
		}
	}
	if rows.Len() > 0 {
		fmt.Fprintf(out, "\n| %s | Meaning |\n|---|---|\n%s", title, rows.String())
	}
}

// requirement words a required flag. Of those that exclude each other, kong requires only one.
func requirement(f *kong.Flag, all []*kong.Flag) string {
	var others []string
	for _, other := range all {
		if other != f && other.Required && slices.ContainsFunc(other.Xor, func(group string) bool { return slices.Contains(f.Xor, group) }) {
			others = append(others, "`--"+other.Name+"`")
		}
	}
	if len(others) == 0 {
		return " Required."
	}
	return " Give either this or " + strings.Join(others, " or ") + "."
}

// markdown keeps text outside backquotes from being read as markup.
func markdown(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer(`\`, `\\`, "<", `\<`, "*", `\*`).Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
