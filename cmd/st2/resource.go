package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages/bus"
)

type resourceCmd struct {
	busFlags
	jsonFlag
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

type resourceLsCmd struct{ subjectArg }

func (resourceLsCmd) Help() string { return "Example: st2 resource ls reviewer --json" }

func (c *resourceLsCmd) Run(g *globals, parent *resourceCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	all, err := mail.Resources(c.ref())
	return show(parent.jsonFlag, all.List, err, func(out io.Writer, _ []ops.Resource) { view.Resources(out, all) })
}

type resourceReadCmd struct{ itemArgs }

func (resourceReadCmd) Help() string { return "Example: st2 resource read reviewer goal" }

func (c *resourceReadCmd) Run(g *globals, parent *resourceCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	subject, name := c.split()
	r, err := mail.Resource(subject.ref(), name)
	return show(parent.jsonFlag, r, err, view.Resource)
}

type resourceAddCmd struct {
	Name      string   `arg:"" name:"url-or-name" help:"The link's URL, or the binding's name."`
	Title     prose    `help:"The link's title." placeholder:"TEXT"`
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
		if c.Title.given || c.Tag != nil || c.Relation != "" || c.BodyStdin {
			return usageError("a binding takes no --title, --tag, --relation or --body-stdin")
		}
		return c.bind(g, parent, c.Name)
	}
	mail, err := parent.open(g)
	var body []byte
	if err == nil && c.BodyStdin {
		body, err = readStdinBody()
	}
	if err != nil {
		return err
	}
	link, err := mail.AddLink(bus.Link{
		URL: c.Name, Title: c.Title.line(), Relation: c.Relation, Tags: bus.SplitTags(strings.Join(c.Tag, ",")), Body: string(body),
	})
	return show(parent.jsonFlag, link, err, func(out io.Writer, l *ops.Link) { fmt.Fprintln(out, l.Filename) })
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
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	return printLine("removed", mail.RemoveLink(subject.ref(), bus.Name(word)))
}
