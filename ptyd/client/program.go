package client

import (
	"os"
	"os/exec"
	"path/filepath"
)

// FindProgram picks the first pty on PATH. That is native if it is the one
// beside this program, which also stands in when PATH has none.
func FindProgram() (path string, native bool) {
	self, _ := os.Executable()
	beside := filepath.Join(filepath.Dir(self), "pty")
	first, err := exec.LookPath("pty")
	if err != nil {
		return beside, true
	}
	ours, _ := os.Stat(beside)
	theirs, _ := os.Stat(first)
	if ours != nil && theirs != nil && os.SameFile(ours, theirs) {
		return beside, true
	}
	return first, false
}
