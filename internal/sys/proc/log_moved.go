package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// MovedLog is the file that a task writes to after its log was renamed or deleted.
type MovedLog struct {
	// Name is what the file is called, and Open a path that reaches it even if it is deleted.
	Name, Open string
	// Ours means that it is, or was, in the log's folder. Elsewhere it may be the task's own.
	Ours bool
}

// FindMovedLog looks for the output of writer, if the log at path has none.
func FindMovedLog(path string, writer ID) (MovedLog, bool) {
	log, err := os.Stat(path)
	if writer.PID == 0 || err == nil && log.Size() > 0 {
		return MovedLog{}, false
	}
	for _, fd := range []int{syscall.Stdout, syscall.Stderr} {
		name := openPath(writer.PID, fd)
		moved := MovedLog{Name: name, Open: "/proc/" + strconv.Itoa(writer.PID) + "/fd/" + strconv.Itoa(fd), Ours: filepath.Dir(name) == filepath.Dir(path)}
		if name == path {
			break
		}
		if !moved.Ours && log != nil || !strings.HasPrefix(name, "/") {
			continue
		}
		if info, err := os.Stat(moved.Open); err == nil && info.Mode().IsRegular() {
			presence, _ := writer.Probe()
			return moved, presence == Present
		}
	}
	return MovedLog{}, false
}
