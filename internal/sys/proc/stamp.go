package proc

import (
	"hash/fnv"
	"os"
)

// Stamp is a number for an exec task's launch. Its processes inherit it and show
// it even when they clear, overwrite or hide their environment. Zero is none.
type Stamp uint64

// stampFloor keeps stamps apart from any limit that a person would set.
const stampFloor = 1 << 62

// StampFor returns the stamp that goes with a value of EnvLaunch.
func StampFor(launch string) Stamp {
	if launch == "" || launch == NoLaunch {
		return 0
	}
	h := fnv.New64a()
	_, _ = h.Write([]byte(launch))
	return Stamp(stampFloor | h.Sum64()%stampFloor)
}

// Unstamp keeps the launch that started this process from claiming what it starts.
func Unstamp() { stamp(os.Getpid(), 0) }
