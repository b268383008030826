package control

import (
	"fmt"
	"os"
)

// inFolder calls use with a short name for dir, whose own path is too long
// for a socket address.
func inFolder(dir string, use func(short string) error) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d", f.Fd()))
}
