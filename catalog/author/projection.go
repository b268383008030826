package author

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/st2/st2/internal/sys/fsys"
)

// Digest is a SHA-256 in lowercase hex.
type Digest string

// Check refuses anything that is not a digest. flag names it in the error.
func (d Digest) Check(flag string) error {
	if len(d) != 2*sha256.Size || strings.Trim(string(d), "0123456789abcdef") != "" {
		return fmt.Errorf("cannot use %q as %s: a digest is 64 lowercase hex characters", d, flag)
	}
	return nil
}

func digestOf(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(hex.EncodeToString(sum[:]))
}

// domain keeps one kind of digest from ever equalling another.
type domain string

const (
	bundleDomain      domain = "st2.agent-publish-bundle.v1"
	declarationDomain domain = "st2.catalog-declaration-root.v1"
	rawDomain         domain = "st2.catalog-raw-preimage-root.v1"
	fileDomain        domain = "st2.catalog-file.v1"
)

// The record kinds.
const (
	bundleFile    = 'f'
	bundleFolder  = 'd'
	rootFile      = 0x01
	rootWorkspace = 0x02
	rootOutsider  = 0x03
)

type hasher struct {
	sum  hash.Hash
	head []byte
}

func newHasher(d domain) *hasher {
	h := &hasher{sum: sha256.New()}
	h.sum.Write([]byte(d + "\x00"))
	return h
}

func (h *hasher) name(kind byte, path string) {
	h.head = append(binary.BigEndian.AppendUint64(append(h.head[:0], kind), uint64(len(path))), path...)
	h.sum.Write(h.head)
}

func (h *hasher) record(kind byte, path string, f file) {
	h.name(kind, path)
	h.head = append(h.head[:0], 0)
	if f.executable {
		h.head[0] = 1
	}
	h.sum.Write(binary.BigEndian.AppendUint64(h.head, uint64(len(f.data))))
	h.sum.Write(f.data)
}

func (h *hasher) digest() Digest { return Digest(hex.EncodeToString(h.sum.Sum(nil))) }

// file is all that a transaction keeps of a file.
type file struct {
	data       []byte
	executable bool
	// stamp was taken before a scanner read the file.
	stamp *fsys.Info
}

func (f file) equal(other file) bool {
	return f.executable == other.executable && string(f.data) == string(other.data)
}

// fingerprint is the same for files that are equal.
func (f file) fingerprint() Digest {
	h := newHasher(fileDomain)
	h.record(rootFile, "", f)
	return h.digest()
}

func (f file) perm() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// tree is a set of files by relative path.
type tree map[string]file

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

// projection is the part of a catalog that whole-catalog commands own: the
// declarations and what they need, without any runtime state.
type projection struct {
	files tree
	// outsiders are the declarations elsewhere in a live catalog.
	outsiders tree
	// workspaces are the bundles' declared .workspace folders, and modules the
	// profile modules among files. Both are sorted, and empty in a raw projection.
	workspaces, modules []string
	// standing are the .workspace folders that exist, declared or not, sorted.
	standing []string
	// leftovers are temporaries that earlier releases left in the live catalog.
	leftovers []string
}

func (p *projection) digest(d domain) Digest {
	h := newHasher(d)
	for _, path := range p.files.paths() {
		h.record(rootFile, path, p.files[path])
	}
	for _, path := range p.workspaces {
		h.name(rootWorkspace, path)
	}
	for _, path := range p.outsiders.paths() {
		h.record(rootOutsider, path, p.outsiders[path])
	}
	return h.digest()
}
