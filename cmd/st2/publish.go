package main

import (
	"context"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type sourceFlags struct {
	Spec   string `required:"" xor:"source" help:"A KDL file with one agent." placeholder:"FILE"`
	Bundle string `required:"" xor:"source" help:"A folder with agent.kdl and the files beside it." placeholder:"DIR"`
}

type agentDigestCmd struct {
	sourceFlags
	receiptFlag
}

func (agentDigestCmd) Help() string { return "Example: st2 agent digest --spec worker.kdl" }

func (c *agentDigestCmd) Run() error {
	d, err := ops.Source(c.sourceFlags).Digest()
	return printReceipt(c.receiptFlag, d, err, d.Digest)
}

type publishCmd struct {
	sourceFlags
	Input  author.Digest  `name:"input-sha256" required:"" help:"The source's digest, from st2 agent digest." placeholder:"HEX"`
	Absent bool           `name:"expect-absent" required:"" xor:"expect" help:"The agent must not exist yet."`
	Expect *author.Digest `name:"expect-sha256" required:"" xor:"expect" help:"The SHA-256 of the agent.kdl to replace." placeholder:"HEX"`
	managedByFlag
	receiptFlag
}

func (publishCmd) Help() string {
	return `Example: st2 agent publish --spec worker.kdl --expect-absent --input-sha256 "$(st2 agent digest --spec worker.kdl)"`
}

func (c *publishCmd) Run(g *globals) error {
	cat, err := g.author("", hostFlag{})
	if err != nil {
		return err
	}
	r, err := cat.Publish(context.Background(), ops.PublishRequest{
		Source: ops.Source(c.sourceFlags), Input: c.Input, Expect: c.Expect, ManagedBy: c.ManagedBy,
	})
	return showReceipt(c.receiptFlag, r, err, view.Published)
}
