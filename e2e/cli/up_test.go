package cli

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
)

// fullPipe returns the writing end of a pipe that takes no more, and that nobody reads.
func fullPipe(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(r.Close(), w.Close()) })
	raw, _ := w.SyscallConn()
	_ = raw.Control(func(fd uintptr) {
		for err == nil { // The pipe does not block until it is handed on.
			_, err = syscall.Write(int(fd), []byte{'\n'})
		}
	})
	return w
}

func TestUpWorksAndEndsWhileNobodyReadsItsLog(t *testing.T) {
	h := testkit.NewHome(t)
	h.Write(filepath.Join(filepath.Base(h.Catalog), "a.kdl"), `agent "a" {
		host "lab"; restart { attempts 1000; delay "0s"; }
		exec "work" { command "echo >>`+h.Dir+`/launches"; }
	}`)
	up := h.Command("st2", "up", "--host", "lab")
	up.Stdout = fullPipe(t)
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "three launches", func() bool {
		launches, _ := os.ReadFile(filepath.Join(h.Dir, "launches"))
		return len(launches) >= 3
	})
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(up.Process.Signal(syscall.SIGTERM), up.Wait()) }()
	select {
	case err := <-ended:
		if err != nil {
			t.Error(err)
		}
	case <-time.After(testkit.Patience):
		t.Error("SIGTERM did not end it")
	}
}
