package attach

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/ptyd/store"
)

// Introduce describes this terminal to a root that has never had a viewer, so
// that its first programs pick the right colours. It is for a command that does
// not go on to read its input, and leaves alone a terminal that has keys waiting.
func Introduce(root store.Root) {
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	if err != nil || int32(foreground) != int32(unix.Getpgrp()) || os.Getenv("TERM") == "dumb" || root.Traits() != "" {
		return
	}
	restore, raw := makeRaw()
	defer restore()
	stdin := []unix.PollFd{{Fd: int32(syscall.Stdin), Events: unix.POLLIN}}
	if waiting, _ := unix.Poll(stdin, 0); !raw || waiting != 0 {
		return
	}
	var t Terminal
	var d decoder
	t.probe()
	for buffer := make([]byte, 4<<10); t.questions.remaining() > 0; {
		if ready, _ := unix.Poll(stdin, int(t.questions.remaining().Milliseconds())+1); ready <= 0 {
			continue
		}
		n, _ := os.Stdin.Read(buffer)
		if n == 0 {
			return
		}
		t.traits = d.decode(buffer[:n], &t.questions).traits
	}
	t.save(root)
}
