package main

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/version"
)

type sourceFlags struct {
	Spec   string `required:"" xor:"source" help:"A KDL file with one agent." placeholder:"FILE"`
	Bundle string `required:"" xor:"source" help:"A folder with agent.kdl and the files beside it." placeholder:"DIR"`
}

func (f sourceFlags) read() (*author.Source, error) {
	path, err := filepath.Abs(f.Spec + f.Bundle)
	switch {
	case err != nil:
		return nil, err
	case f.Bundle != "":
		return author.ReadBundle(fsys.OS{}, path)
	}
	return author.ReadSpec(fsys.OS{}, path)
}

type agentDigestCmd struct {
	sourceFlags
	receiptFlag
}

func (agentDigestCmd) Help() string { return "Example: st2 agent digest --spec worker.kdl" }

func (c *agentDigestCmd) Run() error {
	source, err := c.read()
	if err != nil {
		return err
	}
	return printReceipt(c.receiptFlag, struct {
		Schema string            `json:"schema"`
		Kind   author.SourceKind `json:"kind"`
		Digest author.Digest     `json:"sha256"`
	}{"st2.agent-source-digest.v1", source.Kind, source.Digest}, source.Digest)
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
	p := author.Publication{Input: c.Input, Assertion: c.ManagedBy}
	cat, err := g.author(hostFlag{})
	if c.Expect != nil {
		p.Expect, err = *c.Expect, cmp.Or(err, c.Expect.Check("--expect-sha256"))
	}
	if err := cmp.Or(err, c.Input.Check("--input-sha256")); err != nil {
		return err
	}
	if p.Source, err = c.read(); err != nil {
		return err
	}
	r, err := cat.Publish(context.Background(), p)
	if err != nil {
		return err
	}
	return printPublished(c.receiptFlag, r)
}

func printPublished(f receiptFlag, r author.PublishReceipt) error {
	return printReceipt(f, struct {
		Schema            string `json:"schema"`
		PolicyProfile     string `json:"policyProfile"`
		AgentSpecRevision string `json:"agentSpecRevision"`
		author.PublishReceipt
	}{"st2.agent-publish.v2", catalog.PolicyProfile, version.Current().AgentSpecRevision(), r}, r.Status, r.BusIdentity, r.Path)
}
