package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// An upgrade must not cost an agent its conversation, so this text never changes.
const firstReleasesConversation = `{"version":1,"id":"talk-7","assignment":"515d41cd4508aaee4cacfc7e1701a7022690af6efeee6c1c67419a09c1683628","resumes":1}`

func TestAConversationFromTheFirstReleaseIsResumed(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "conversation.json"), []byte(firstReleasesConversation), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir("/")
	if m := openMemory(dir, Start{Argv: []string{"claude"}, Prompt: "Fix the build."}); m.ID != "talk-7" || !m.resumable() {
		t.Errorf("opened %+v", m.conversation)
	}
}
