package screen

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func recording(t testing.TB, path string) []byte {
	t.Helper()
	output, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// The recordings are what real programs wrote to an xterm-256color terminal of
// 24 by 80. Each is compared at several moments: directly, and as a snapshot.
func TestRecordedProgramsLookAsInTmux(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	for _, program := range []string{"bash", "less", "ls", "tmux", "top", "vim"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			output := recording(t, "testdata/"+program+".out")
			const moments = 4
			for moment := 1; moment <= moments; moment++ {
				end := len(output) * moment / moments
				end += bytes.IndexByte(output[end:], '\r') + 1
				s := fed(24, 80, string(output[:end]))
				row, col := s.Cursor()
				got := strings.TrimRight(fmt.Sprintf("%d %d\n%s", row, col, s.Text(TextOptions{})), "\n")
				equal(t, got, tmuxShows(t, output[:end]))
				equal(t, got, tmuxShows(t, s.Snapshot(true)))
			}
		})
	}
}

// tmuxShows returns the cursor's position and the text after some output.
func tmuxShows(t *testing.T, output []byte) string {
	t.Helper()
	dir := t.TempDir()
	tmux := func(args ...string) string {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, "tmux", append([]string{"-u", "-S", "socket", "-f", os.DevNull}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "SHELL=/bin/sh", "HOME=" + dir}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("tmux %v: %v: %s", args, err, out)
		}
		return string(out)
	}
	// The title comes last, so tmux has drawn everything once it shows.
	if err := os.WriteFile(filepath.Join(dir, "output"), fmt.Appendf(nil, "%s\x1b]2;drawn\a", output), 0o600); err != nil {
		t.Fatal(err)
	}
	tmux("new-session", "-d", "-x", "80", "-y", "24", "stty raw -echo; cat output; exec cat >/dev/null")
	defer tmux("kill-server")
	for deadline := time.Now().Add(time.Minute); tmux("display", "-p", "#{pane_title}") != "drawn\n"; {
		if time.Now().After(deadline) {
			t.Fatal("tmux did not finish drawing")
		}
	}
	return strings.TrimRight(tmux("display", "-p", "#{cursor_y} #{cursor_x}", ";", "capture-pane", "-p"), "\n")
}
