package harness

import (
	"os"
	"path/filepath"
)

// shortName returns a name for dir that this user's other processes can use
// until forget is called.
func shortName(dir string) (short string, forget func(), err error) {
	private, err := os.MkdirTemp("/tmp", "st2")
	if err != nil {
		return "", nil, err
	}
	short = filepath.Join(private, "d")
	return short, func() { _ = os.RemoveAll(private) }, os.Symlink(dir, short)
}
