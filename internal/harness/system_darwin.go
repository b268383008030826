package harness

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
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

// lineage returns a process's short name and its parent.
func lineage(pid int) (name string, parent int) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", 0
	}
	return unix.ByteSliceToString(info.Proc.P_comm[:]), int(info.Eproc.Ppid)
}
