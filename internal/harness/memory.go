package harness

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/st2/st2/internal/sys/fsys"
)

// maxFruitlessResumes gives up on a conversation that only ever crashes or
// fails its harness.
const maxFruitlessResumes = 3

// conversation is what a task remembers from one start to the next.
type conversation struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Assignment is a digest of the program, folder and first prompt. With a
	// new one the old conversation is not the work that was asked for.
	Assignment string `json:"assignment"`
	// Resumes counts those since the model last answered.
	Resumes int `json:"resumes"`
	// Asleep means that it was stopped between turns, for being idle.
	Asleep bool `json:"asleep,omitempty"`
}

// memory keeps the conversation on disk. Losing it only costs a clean start.
type memory struct {
	path string
	conversation
}

func openMemory(dir string, assignment Start) *memory {
	cwd, _ := os.Getwd()
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(assignment.Argv[0]+"\x00"+cwd+"\x00"+assignment.Prompt)))
	m := &memory{path: filepath.Join(dir, "conversation.json")}
	data, _ := os.ReadFile(m.path)
	if json.Unmarshal(data, &m.conversation) != nil || m.Assignment != digest {
		m.conversation = conversation{Assignment: digest}
	}
	m.Version = 1
	return m
}

func (m *memory) resumable() bool { return m.ID != "" && m.Resumes < maxFruitlessResumes }

func (s *Session) countResume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory.Asleep = false
	s.memory.store(s.memory.ID, s.memory.Resumes+1)
}

func (m *memory) remember(id string) {
	if id != m.ID {
		m.Asleep = false
		m.store(id, 0)
	}
}

// acquit notes that the conversation is not what is wrong.
func (m *memory) acquit() {
	if m.Resumes != 0 {
		m.store(m.ID, 0)
	}
}

func (m *memory) store(id string, resumes int) {
	m.ID, m.Resumes = id, resumes
	data, _ := json.Marshal(m.conversation)
	_ = fsys.Replace(fsys.OS{}, m.path, data, fsys.Write{Perm: 0o600, Durable: m.Asleep})
}
