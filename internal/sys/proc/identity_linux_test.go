package proc

import (
	"os"
	"testing"
)

func TestAThreadThatTakesAPIDIsNoReuse(t *testing.T) {
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil || len(threads) < 2 {
		t.Fatalf("%d threads: %v", len(threads), err)
	}
	for _, thread := range threads {
		id, want := ID{PID: numbers([]string{thread.Name()})[0], Start: 1}, Gone
		if id.PID == os.Getpid() {
			want = Reused
		}
		if got, err := id.Probe(); got != want || err != nil {
			t.Errorf("%d is %v, want %v: %v", id.PID, got, want, err)
		}
	}
}
