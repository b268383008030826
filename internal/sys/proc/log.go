package proc

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/st2/st2/internal/sys/fsys"
)

const (
	tailBytes = 4 << 10
	// A log that takes more than maxLogBytes of disk is cut to about keptLogBytes.
	maxLogBytes  = 32 << 20
	keptLogBytes = 8 << 20
	// cutUnit is a multiple of every filesystem's block size.
	cutUnit = 1 << 20
)

// OpenLog opens a task's log for appending, which is what lets CapLog cut it in use.
func OpenLog(path string) (*os.File, error) {
	// os.OpenFile would spend five more system calls on trying to poll it.
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_APPEND|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot open the log %s: %w", path, err)
	}
	return os.NewFile(uintptr(fd), path), nil
}

// LogTail returns the last lines of a log, or "" if it cannot be read.
func LogTail(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return ""
	}
	data := make([]byte, min(info.Size(), tailBytes))
	n, _ := f.ReadAt(data, info.Size()-int64(len(data)))
	data = bytes.TrimRight(data[:n], "\r\n")
	// Half a line could hold half a secret, which Mask would not know.
	if _, whole, found := bytes.Cut(data, []byte("\n")); found && info.Size() > tailBytes {
		data = whole
	}
	return strings.ToValidUTF8(strings.ReplaceAll(string(data), "\x00", ""), "\uFFFD")
}

// CapLog frees the head of an oversized log, while its task goes on writing.
func CapLog(path string) error {
	const blockBytes = 512
	var info syscall.Stat_t
	if err := syscall.Stat(path, &info); err != nil || min(info.Size, info.Blocks*blockBytes) <= maxLogBytes {
		return fsys.IgnoreMissing(err)
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		defer f.Close()
		err = freeHead(f, (info.Size-keptLogBytes)/cutUnit*cutUnit)
	}
	if err != nil {
		return fmt.Errorf("cannot shorten the log %s: %w", path, err)
	}
	return nil
}
