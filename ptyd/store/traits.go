package store

import (
	"os"
	"strconv"
)

func (r Root) traitsFile() string { return string(r) + "/.terminal" }

// Traits describes the terminal that last attached to any session here, or is empty.
func (r Root) Traits() string {
	data, _ := os.ReadFile(r.traitsFile()) // Without it, a holder describes itself.
	return string(data)
}

// SaveTraits replaces them. A failure costs a later session no more than its first guess.
func (r Root) SaveTraits(traits string) {
	if traits == r.Traits() {
		return
	}
	temp := r.traitsFile() + ".tmp." + strconv.Itoa(os.Getpid())
	if os.WriteFile(temp, []byte(traits), 0o600) != nil || os.Rename(temp, r.traitsFile()) != nil {
		_ = os.Remove(temp)
	}
}
