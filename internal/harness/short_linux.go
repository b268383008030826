package harness

import (
	"fmt"
	"os"
)

// shortName returns a name for dir that this user's other processes can use
// until forget is called.
func shortName(dir string) (short string, forget func(), err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), folder.Fd()), func() { _ = folder.Close() }, nil
}
