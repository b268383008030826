package ops

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/version"
	"github.com/st2/st2/messages"
)

// Source is a KDL file with one agent, or a folder with agent.kdl and the files beside it.
type Source struct{ Spec, Bundle string }

func (s Source) read() (*author.Source, error) {
	path, err := filepath.Abs(cmp.Or(s.Bundle, s.Spec))
	switch {
	case err != nil:
		return nil, err
	case s.Bundle != "":
		return author.ReadBundle(fsys.OS{}, path)
	}
	return author.ReadSpec(fsys.OS{}, path)
}

// SourceDigest is what a publication pins its source to.
type SourceDigest struct {
	Schema string            `json:"schema"`
	Kind   author.SourceKind `json:"kind"`
	Digest author.Digest     `json:"sha256"`
}

// Digest reads the source, and needs no catalog.
func (s Source) Digest() (SourceDigest, error) {
	source, err := s.read()
	if err != nil {
		return SourceDigest{}, err
	}
	return SourceDigest{"st2.agent-source-digest.v1", source.Kind, source.Digest}, nil
}

// PublishRequest creates or replaces one declaration.
type PublishRequest struct {
	Source
	// Input is the digest that the source must have.
	Input author.Digest
	// Expect is the digest of the agent.kdl to replace, or nil if there must be none.
	Expect    *author.Digest
	ManagedBy *string
}

// Published is the receipt of a publication.
type Published struct {
	Schema            string `json:"schema"`
	PolicyProfile     string `json:"policyProfile"`
	AgentSpecRevision string `json:"agentSpecRevision"`
	author.PublishReceipt
}

// Publish writes the source into the catalog.
func (c Catalog) Publish(ctx context.Context, r PublishRequest) (_ Published, err error) {
	p := author.Publication{Input: r.Input, Assertion: r.ManagedBy}
	if r.Expect != nil {
		p.Expect, err = *r.Expect, r.Expect.Check("--expect-sha256")
	}
	if err := cmp.Or(err, r.Input.Check("--input-sha256")); err != nil {
		return Published{}, err
	}
	if p.Source, err = r.read(); err != nil {
		return Published{}, err
	}
	return c.publish(ctx, p)
}

func (c Catalog) publish(ctx context.Context, p author.Publication) (Published, error) {
	receipt, err := c.Catalog.Publish(ctx, p)
	if err == nil {
		c.record(receipt.Status, messages.Event{Agent: receipt.ID, Summary: "its declaration was published"})
	}
	return Published{"st2.agent-publish.v2", catalog.PolicyProfile, version.Current().AgentSpecRevision(), receipt}, err
}
