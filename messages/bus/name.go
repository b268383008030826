package bus

import (
	"fmt"
	"strconv"
	"strings"
)

// Name is a message's file name: its send time in Unix milliseconds and six
// random characters. Names sort oldest first.
type Name string

const (
	timeDigits = 13
	idLength   = 6
	extension  = ".md"
	// idAlphabet leaves out the letters that are misread: i, l, o and u.
	idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
)

// NewName chooses the name of a message that is sent now.
func (b Bus) NewName() Name {
	var id [idLength]byte
	random := b.Random()
	for i := range id {
		id[i] = idAlphabet[random%uint64(len(idAlphabet))]
		random /= uint64(len(idAlphabet))
	}
	return Name(fmt.Sprintf("%013d-%s%s", b.Now().UnixMilli(), id[:], extension))
}

// IsName reports whether text is a message's file name.
func IsName(text string) bool {
	stem, ok := strings.CutSuffix(text, extension)
	if !ok || len(stem) != timeDigits+1+idLength || stem[timeDigits] != '-' {
		return false
	}
	for i := range len(stem) {
		c := stem[i]
		if i != timeDigits && (c < '0' || c > '9') && (i < timeDigits || c < 'a' || c > 'z') {
			return false
		}
	}
	return true
}

// ParseName checks a name that came from outside, before it joins a path.
func ParseName(text string) (Name, error) {
	if !IsName(text) {
		return "", fmt.Errorf("%q is not a message file name such as 1790000000000-k3m9xa.md", text)
	}
	return Name(text), nil
}

// Sent is the time in the name.
func (n Name) Sent() Millis {
	ms, _ := strconv.ParseInt(string(n[:timeDigits]), 10, 64)
	return Millis(ms)
}

// ID is the name's six random characters.
func (n Name) ID() string { return string(n[timeDigits+1:][:idLength]) }
