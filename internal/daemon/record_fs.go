package daemon

import (
	"syscall"

	"github.com/st2/st2/internal/sys/fsys"
)

const (
	// mostFreeing bounds the descriptors and threads that wait for the disk.
	mostFreeing = 4
	// spareBlocks is room enough that no write waits for a removed record's block.
	spareBlocks = 1024
)

// recordFS is the filesystem of the process records. Freeing a file's block
// can wait for the disk, for a third of a relaunch's time. A removed file
// lasts until it is closed, so that wait is left to a goroutine.
type recordFS struct {
	fsys.OS
	freeing chan struct{}
}

func newRecordFS() recordFS { return recordFS{freeing: make(chan struct{}, mostFreeing)} }

// Remove implements fsys.FS.
func (r recordFS) Remove(path string) error {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err == nil {
		defer r.free(fd)
	}
	return r.OS.Remove(path)
}

func (r recordFS) free(fd int) {
	var volume syscall.Statfs_t
	if syscall.Fstatfs(fd, &volume) != nil || volume.Bavail < spareBlocks {
		_ = syscall.Close(fd)
		return
	}
	r.freeing <- struct{}{}
	go func() {
		_ = syscall.Close(fd)
		<-r.freeing
	}()
}
