package claude

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/st2/st2/internal/daemon/store/usage"
)

// reply is a line of a transcript. One reply has a line for each of its blocks.
type reply struct {
	Timestamp   time.Time
	Subtype     string
	IsSidechain bool
	Message     struct {
		ID, Model string
		Usage     struct {
			Input   int64 `json:"input_tokens"`
			Written int64 `json:"cache_creation_input_tokens"`
			Read    int64 `json:"cache_read_input_tokens"`
			Output  int64 `json:"output_tokens"`
		}
	}
}

func (r reply) tokens() usage.Tokens {
	u := r.Message.Usage
	return usage.Tokens{Input: u.Input + u.Written, Cached: u.Read, Output: u.Output}
}

// count reports the replies that are new in the transcript, and in those of its subagents.
func (d *driver) count() {
	d.mu.Lock()
	defer d.mu.Unlock()
	dir, isTranscript := strings.CutSuffix(d.transcript, ".jsonl")
	if !isTranscript {
		return
	}
	paths := []string{d.transcript}
	_ = filepath.WalkDir(filepath.Join(dir, "subagents"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".jsonl") {
			paths = append(paths, path)
		}
		return nil // Most conversations have none.
	})
	// A conversation that has been left may have had its last reply since.
	for path := range d.counted {
		if !strings.HasPrefix(path, dir) {
			d.countFrom(path, d.counted[path])
		}
	}
	counted := make(map[string]int64, len(paths))
	for _, path := range paths {
		counted[path] = d.countFrom(path, d.counted[path])
	}
	d.counted = counted
}

// countFrom returns the end of the last whole line.
func (d *driver) countFrom(path string, offset int64) int64 {
	if info, err := os.Stat(path); err != nil || info.Size() == offset {
		return offset
	} else if info.Size() < offset {
		offset = 0
	}
	file, err := os.Open(path)
	if err != nil {
		return offset
	}
	defer file.Close()
	for lines := bufio.NewReader(io.NewSectionReader(file, offset, math.MaxInt64-offset)); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return offset
		}
		offset += int64(len(line))
		var r reply
		if bytes.Contains(line, []byte(`"output_tokens"`)) && json.Unmarshal(line, &r) == nil && r.Message.ID != "" {
			d.Spends(usage.Reading{Key: r.Message.ID, Model: r.Message.Model, At: r.Timestamp, Tokens: r.tokens()})
		}
	}
}
