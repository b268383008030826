package spool

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestASlowReaderCostsABoundedQueueAndHearsWhatItMissed(t *testing.T) {
	for _, line := range []string{"short\n", strings.Repeat("long", 4<<10) + "\n"} {
		const writes = 5000
		r, pipe := io.Pipe()
		w := New(pipe)
		for range writes {
			fmt.Fprint(w, line)
		}
		if queued := w.queued.Load(); queued > int64(queuedBytes+len(line)) {
			t.Errorf("%d bytes wait", queued)
		}
		in, kept := bufio.NewReader(r), 0
		got, _ := in.ReadString('\n')
		for ; got == line; got, _ = in.ReadString('\n') {
			kept++
		}
		if want := fmt.Sprintf("st2: %d bytes of this log were dropped", (writes-kept)*len(line)); kept == 0 || !strings.HasPrefix(got, want) {
			t.Errorf("after %d lines came %.80q, want %q", kept, got, want)
		}
		w.Close()
	}
}

func TestCloseHandsOverWhatWaits(t *testing.T) {
	var out strings.Builder
	w := New(&out)
	fmt.Fprint(w, "a")
	fmt.Fprint(w, "b")
	if w.Close(); out.String() != "ab" {
		t.Errorf("got %q", out.String())
	}
}
