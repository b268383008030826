package records

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

// maxDigested keeps a record within its limit.
const maxDigested = 2000

// Digest recognises a launch's secrets in its output, without holding them.
type Digest struct {
	Key string `json:"key"`
	// Hashes is indexed by the secret's length in bytes.
	Hashes map[int][]uint64 `json:"hashes"`
}

// NewDigest returns nil for more secrets than a record has room for.
func NewDigest(secrets []string) *Digest {
	if len(secrets) > maxDigested {
		return nil
	}
	d := &Digest{Key: rand.Text(), Hashes: map[int][]uint64{}}
	for _, secret := range secrets {
		d.Hashes[len(secret)] = append(d.Hashes[len(secret)], d.hash(secret))
	}
	return d
}

func (d *Digest) hash(text string) uint64 {
	sum := sha256.Sum256([]byte(d.Key + text))
	return binary.BigEndian.Uint64(sum[:])
}

// Find returns the secrets that text holds, also across the ends of its lines.
func (d *Digest) Find(text string) []string {
	text = strings.ReplaceAll(text, "\n", "")
	var found []string
	for length, hashes := range d.Hashes {
		for start := 0; length > 0 && start+length <= len(text); start++ {
			if part := text[start : start+length]; slices.Contains(hashes, d.hash(part)) {
				found = append(found, part)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
