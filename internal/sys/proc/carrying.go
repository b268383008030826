package proc

import (
	"os"
	"slices"
)

// Carrying lists the other processes that were started with this environment entry.
func Carrying(entry string) []ID {
	pids, _ := listPIDs() // Without a process table none can be found.
	var ids []ID
	for _, pid := range pids {
		if pid == os.Getpid() || !slices.Contains(StartEnv(pid), entry) {
			continue
		}
		// Read again, in case the PID changed hands before it was identified.
		if id, err := Identify(pid); err == nil && slices.Contains(StartEnv(pid), entry) {
			ids = append(ids, id)
		}
	}
	return ids
}
