package bus

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
)

func declare(h *testkit.Home, names ...string) {
	for _, name := range names {
		h.Write("cat/agents/box/"+name+"/agent.kdl", fmt.Sprintf("agent %q { host \"box\"; command \"cat\"; ding }\n", name))
	}
}

// Eight senders share the messages. For every fourth one, two of them race with
// the same key.
func TestKilledSendersRetryingByKeyLeaveOneWholeCopyEach(t *testing.T) {
	t.Parallel()
	const senders, total = 8, 1000
	h := testkit.NewHome(t)
	declare(h, "lead", "dev")
	body := func(n int) string { return strings.Repeat(fmt.Sprintf("message %d\n", n), 50) }
	jobs := make(chan int, 2*total)
	for n := range total {
		if jobs <- n; n%4 == 0 {
			jobs <- n
		}
	}
	close(jobs)

	var killed atomic.Int64
	var group sync.WaitGroup
	for sender := range uint64(senders) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(sender, 1))
			// Kills are spread over the time that a send takes on this machine.
			lifetime := 10 * time.Millisecond
			send := func(n int, kill bool) bool {
				cmd := h.Command("st2", "message", "send", "dev", "--as", "lead", "-m", body(n), "--idempotency-key", fmt.Sprint(n))
				began := time.Now()
				if err := cmd.Start(); err != nil {
					t.Error(err)
					return true
				}
				if kill {
					defer time.AfterFunc(time.Duration(random.Int64N(int64(lifetime))), func() { _ = cmd.Process.Kill() }).Stop()
				}
				switch err := cmd.Wait(); {
				case err == nil:
					lifetime = time.Since(began)
				case cmd.ProcessState.Exited():
					t.Errorf("message %d: %v", n, err)
				default:
					killed.Add(1)
					return false
				}
				return true
			}
			for n := range jobs {
				for !send(n, random.IntN(3) == 0) {
				}
			}
		})
	}
	group.Wait()

	files, _ := filepath.Glob(filepath.Join(h.Catalog, "agents/box/dev/resources/inbox/*.md"))
	copies := map[string]int{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		_, text, _ := strings.Cut(string(data), "\n---\n")
		copies[text]++
	}
	for n := range total {
		if copies[body(n)] != 1 {
			t.Errorf("message %d has %d whole copies", n, copies[body(n)])
		}
	}
	if sent := h.Run("st2", "message", "sent", "lead", "--count"); len(files) != total || sent != fmt.Sprintln(total) || killed.Load() == 0 {
		t.Errorf("%d files, %q in the history, %d senders killed", len(files), sent, killed.Load())
	}
	t.Logf("%d senders were killed", killed.Load())
}
