package claude

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"github.com/st2/st2/messages/bus"
)

// tailBytes is how far back the last reply is looked for. If a larger tool
// result hides it, the reading before it stands.
const tailBytes = 256 << 10

// mark is a transcript at one length.
type mark struct {
	path string
	size int64
}

// measure reports the context's size at the last reply in the transcript. Only
// a status line is told the window's, and that is the person's own setting.
func (d *driver) measure() {
	d.mu.Lock()
	defer d.mu.Unlock()
	file, err := os.Open(d.transcript)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || d.measured == (mark{d.transcript, info.Size()}) {
		return
	}
	d.measured = mark{d.transcript, info.Size()}
	tail := make([]byte, min(info.Size(), tailBytes))
	n, _ := file.ReadAt(tail, info.Size()-int64(len(tail)))
	if used, found := lastUsage(tail[:n]); found {
		d.Uses(bus.Usage{Used: used})
	}
}

func lastUsage(transcript []byte) (used int, found bool) {
	for _, line := range slices.Backward(bytes.Split(transcript, []byte("\n"))) {
		var entry reply
		if json.Unmarshal(line, &entry) != nil || entry.IsSidechain {
			continue
		}
		if used = int(entry.tokens().Total()); used > 0 || entry.Subtype == "compact_boundary" {
			return used, true
		}
	}
	return 0, false
}
