package daemon

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapStartUp lets go of the program's own pages. A third of them served only
// the initialisers of linked libraries; the rest come back from the page cache
// as they are used.
func unmapStartUp() {
	smaps, _ := os.ReadFile("/proc/self/smaps") // Without it, the pages just stay.
	for _, m := range cleanMappings(string(smaps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings lists the read-only mappings of files that hold no page of
// their own, in memory or in swap. A relocation or a breakpoint makes one, and
// would be lost.
func cleanMappings(smaps string) []mapping {
	var clean []mapping
	var last mapping
	candidate := false
	for line := range strings.Lines(smaps) {
		switch f := strings.Fields(line); {
		case len(f) >= 5 && !strings.HasSuffix(f[0], ":"):
			_, err := fmt.Sscanf(f[0], "%x-%x", &last.start, &last.end)
			candidate = err == nil && !strings.Contains(f[1], "w") && f[4] != "0"
		case len(f) != 3:
		case f[0] == "Anonymous:" && f[1] != "0":
			candidate = false
		case f[0] == "Swap:" && f[1] == "0" && candidate: // It comes after Anonymous.
			clean = append(clean, last)
		}
	}
	return clean
}
