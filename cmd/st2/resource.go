package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages/bus"
)

type resourceCmd struct {
	busFlags
	JSON   bool              `help:"Print JSON."`
	Ls     resourceLsCmd     `cmd:"" help:"List an agent's bindings and links."`
	Read   resourceReadCmd   `cmd:"" help:"Print a binding or a link."`
	Add    resourceAddCmd    `cmd:"" help:"Keep a link, or with --uri declare a binding."`
	Remove resourceRemoveCmd `cmd:"" help:"Delete a link or a binding."`
	Rename resourceRenameCmd `cmd:"" help:"Rename a binding."`
}

func (resourceCmd) Help() string {
	return "A binding is a named URI in the agent's declaration. A link is a note that the agent keeps beside its mail.\n\n" +
		"Example: st2 resource ls reviewer"
}

type linkJSON struct {
	Filename bus.Name `json:"filename"`
	URL      string   `json:"url"`
	Title    *string  `json:"title"`
	Tags     []string `json:"tags"`
	Relation *string  `json:"relation"`
	Body     string   `json:"body,omitempty"`
}

func linkToJSON(l bus.Link) *linkJSON {
	return &linkJSON{l.Name, l.URL, fleet.OrNull(l.Title), append([]string{}, l.Tags...), fleet.OrNull(l.Relation), l.Body}
}

type resourceLsCmd struct{ subjectArg }

func (resourceLsCmd) Help() string { return "Example: st2 resource ls reviewer --json" }

func (c *resourceLsCmd) Run(g *globals, parent *resourceCmd) error {
	_, m, err := c.declared(g, &parent.busFlags)
	if err != nil {
		return err
	}
	links, err := m.Box.Links()
	if err != nil {
		return err
	}
	bindings := m.Agent.Resources
	if parent.JSON {
		type eitherKind struct {
			*spec.Resource
			*linkJSON
		}
		rows := []eitherKind{}
		for i := range bindings {
			rows = append(rows, eitherKind{Resource: &bindings[i]})
		}
		for _, l := range links {
			rows = append(rows, eitherKind{linkJSON: linkToJSON(l)})
		}
		return printJSON(rows)
	}
	return printBuffered(func(out io.Writer) {
		fmt.Fprintf(out, "# %s for %s\n", counted(len(bindings)+len(links), "resource"), m.Address)
		width := 0
		for _, b := range bindings {
			width = max(width, len(b.Name))
		}
		for _, b := range bindings {
			fmt.Fprintf(out, "  %-*s  %s\n", width, b.Name, b.URI)
		}
		for _, l := range links {
			fmt.Fprintln(out, strings.TrimSpace(fmt.Sprintf("%s  %s  %s", l.Name, bus.OneLine(l.URL), bus.OneLine(l.Title))))
		}
	})
}

type resourceReadCmd struct{ itemArgs }

func (resourceReadCmd) Help() string { return "Example: st2 resource read reviewer goal" }

func (c *resourceReadCmd) Run(g *globals, parent *resourceCmd) error {
	subject, name := c.split()
	_, m, err := subject.declared(g, &parent.busFlags)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(m.Agent.Resources, func(r spec.Resource) bool { return r.Name == name }); i >= 0 {
		return printBinding(m.Agent.Resources[i], parent.JSON)
	}
	if !bus.IsName(name) {
		return fmt.Errorf("no resource '%s' on %s", name, m.Address)
	}
	l, err := m.Box.Link(bus.Name(name), bus.WithBody)
	switch {
	case err != nil:
		return err
	case parent.JSON:
		return printJSON(linkToJSON(l))
	}
	return printBuffered(func(out io.Writer) {
		printLabelled(out, 10, labelled{"url", l.URL}, labelled{"title", l.Title},
			labelled{"tags", strings.Join(l.Tags, ", ")}, labelled{"relation", l.Relation})
		if strings.TrimSpace(l.Body) != "" {
			fmt.Fprint(out, "\n", l.Body)
		}
	})
}

func printBinding(r spec.Resource, asJSON bool) error {
	if asJSON {
		return printJSON(r)
	}
	return printBuffered(func(out io.Writer) {
		printLabelled(out, 17, labelled{"name", r.Name}, labelled{"uri", r.URI},
			labelled{"reason", r.Reason}, labelled{"inactive-reason", r.InactiveReason})
	})
}

type resourceAddCmd struct {
	Name      string   `arg:"" name:"url-or-name" help:"The link's URL, or the binding's name."`
	Title     string   `help:"The link's title." placeholder:"TEXT"`
	Tag       []string `sep:"none" help:"The link's tags, separated by commas." placeholder:"A,B"`
	Relation  string   `help:"What the link is to the agent, such as output." placeholder:"WORD"`
	BodyStdin bool     `help:"Read the link's notes from standard input."`
	bindFlags
}

func (resourceAddCmd) Help() string {
	return "Example: st2 resource add https://example.com/pull/12 --title 'The fix' --relation output\n\n" +
		"Example: st2 resource add work --uri issue://project/7 --reason Assigned --agent reviewer"
}

func (c *resourceAddCmd) Run(g *globals, parent *resourceCmd) error {
	if c.bindFlags != (bindFlags{}) {
		if c.Title != "" || c.Tag != nil || c.Relation != "" || c.BodyStdin {
			return usageError("a binding takes no --title, --tag, --relation or --body-stdin")
		}
		return c.bind(g, parent, c.Name)
	}
	_, m, err := subjectArg{}.declared(g, &parent.busFlags)
	var body []byte
	if err == nil && c.BodyStdin {
		body, err = readStdinBody()
	}
	if err != nil {
		return err
	}
	l := bus.Link{URL: c.Name, Title: c.Title, Relation: c.Relation, Tags: bus.SplitTags(strings.Join(c.Tag, ",")), Body: string(body)}
	switch l.Name, err = m.Box.AddLink(l); {
	case err != nil:
		return err
	case parent.JSON:
		return printJSON(linkToJSON(l))
	}
	fmt.Println(l.Name)
	return nil
}

type resourceRemoveCmd struct {
	itemArgs
	bindingOwner
}

func (resourceRemoveCmd) Help() string { return "Example: st2 resource remove 1790000000000-k3m9xa.md" }

func (c *resourceRemoveCmd) Run(g *globals, parent *resourceCmd) error {
	subject, word := c.split()
	if c.bindingOwner != (bindingOwner{}) || !bus.IsName(word) {
		return bindingOwner{cmp.Or(c.Agent, subject.Agent), cmp.Or(c.AgentID, subject.ID)}.unbind(g, parent, word)
	}
	name := bus.Name(word)
	_, m, err := subject.declared(g, &parent.busFlags)
	if err == nil {
		err = m.Box.RemoveLink(name)
	}
	if err == nil {
		fmt.Println("removed")
	}
	return err
}
