package spec

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
)

// Fingerprint identifies a launch without revealing its values. It is
// comparable, and stored as JSON.
type Fingerprint struct {
	// Digest is "v1:sha256:" and a digest of all the fields below.
	Digest      string `json:"digest"`
	Kind        string `json:"kind"`
	Command     string `json:"command"`
	Directory   string `json:"directory"`
	Environment string `json:"environment"`
	Tags        string `json:"tags"`
}

// Fingerprint digests what the process is given. Neither upgrading st2 nor
// moving a declaration file changes it.
func (l Launch) Fingerprint() Fingerprint {
	argv := l.Argv
	if l.Generated {
		argv = argv[1:]
		if argv[0] == DingTask {
			argv = argv[:1] // How the companion spells its agent is st2's business.
		}
	}
	if digested := l.Block.traits().digested; digested != nil {
		afterProgram := slices.Index(argv, "--") + 2
		argv = slices.Concat(argv[:afterProgram], digested, argv[afterProgram:])
	}
	env := slices.Clone(l.Env)
	env.Delete(EnvDeclaration)
	env.Delete(EnvExecTask)
	f := Fingerprint{
		Kind:        digest(string(l.Kind)),
		Command:     digest(argv...),
		Directory:   digest(l.Dir),
		Environment: digest(digest(env.flat()...), digest(l.Unset...), digest(l.EnvFiles...)),
		Tags:        digest(l.Tags.flat()...),
	}
	f.Digest = "v1:sha256:" + digest(f.Kind, f.Command, f.Directory, f.Environment, f.Tags)
	return f
}

// Drift names the fields in which two fingerprints differ.
func (f Fingerprint) Drift(other Fingerprint) []string {
	var names []string
	for _, field := range []struct{ name, ours, theirs string }{
		{"kind", f.Kind, other.Kind},
		{"command", f.Command, other.Command},
		{"directory", f.Directory, other.Directory},
		{"environment", f.Environment, other.Environment},
		{"tags", f.Tags, other.Tags},
	} {
		if field.ours != field.theirs {
			names = append(names, field.name)
		}
	}
	return names
}

func (p Pairs) flat() []string {
	out := make([]string, 0, 2*len(p))
	for _, e := range p {
		out = append(out, e.Key, e.Value)
	}
	return out
}

func digest(parts ...string) string {
	data := make([]byte, 0, 512)
	for _, part := range parts {
		data = append(binary.BigEndian.AppendUint64(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
