package control

import (
	"os"
	"path/filepath"
)

// inFolder calls use with a short name for dir, whose own path is too long
// for a socket address.
func inFolder(dir string, use func(short string) error) error {
	private, err := os.MkdirTemp("/tmp", "st2")
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	link := filepath.Join(private, "d")
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	return use(link)
}
