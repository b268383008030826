package profile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/st2/st2/internal/sys/fsys"
)

const maxHashedBytes = 16 << 20 // A larger file is compared by size and time.

// Version stands for a file's content, so that saving it unchanged is no news.
type Version string

// Missing is the version of a file that does not exist.
const Missing Version = ""

// Look returns the file's version now. It checks containment again, since a
// symlink may have appeared after the path was resolved.
func (s Subscription) Look(files fsys.FS) (Version, error) {
	if err := checkContained(files, s.Owner.Source.Dir, s.Path); err != nil {
		return Missing, err
	}
	var data []byte
	info, err := files.Lstat(s.Path)
	if err == nil {
		if !info.Mode.IsRegular() {
			return Missing, fmt.Errorf("the path %q is not a regular file", s.Path)
		}
		data, err = files.ReadFile(s.Path, maxHashedBytes)
	}
	switch {
	case fsys.IsAbsent(err):
		return Missing, nil
	case errors.Is(err, fsys.ErrTooLarge):
		return Version(fmt.Sprintf("%d@%d", info.Size, info.Modified)), nil
	case err != nil:
		return Missing, fmt.Errorf("cannot read the resource: %w", err)
	}
	sum := sha256.Sum256(data)
	return Version(hex.EncodeToString(sum[:])), nil
}

// Notice is the message that announces a change. It names the file and never
// quotes it.
type Notice struct{ Subject, Body string }

// Notice describes the step from one version to another, if they differ.
func (s Subscription) Notice(before, after Version) (Notice, bool) {
	happened := "changed"
	switch {
	case before == after:
		return Notice{}, false
	case before == Missing:
		happened = "was created"
	case after == Missing:
		happened = "was removed"
	}
	name := s.Binding.Name
	if s.Owner != s.Agent {
		name += " of " + s.Owner.BusIdentity()
	}
	subject := fmt.Sprintf("Resource %s %s", name, happened)
	body := fmt.Sprintf("%s.\n\nuri: %s\npath: %s\n", subject, s.Binding.URI, s.Path)
	if s.Binding.Reason != "" {
		body += "reason: " + s.Binding.Reason + "\n"
	}
	return Notice{subject, body}, true
}
