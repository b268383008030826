package harness

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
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

// lineage returns a process's short name and its parent.
func lineage(pid int) (name string, parent int) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if fields := bytes.Fields(stat[end+1:]); open >= 0 && len(fields) > 1 {
		parent, _ = strconv.Atoi(string(fields[1]))
		return string(stat[open+1 : end]), parent
	}
	return "", 0
}
