package delivery

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/st2/st2/internal/sys/fsys"
)

func TestAWaiterRestsUntilItsFolderChanges(t *testing.T) {
	catalog := t.TempDir()
	if !fsys.ReportsEveryChange(catalog) {
		t.Skip("the temporary folder's filesystem cannot be watched")
	}
	inbox := filepath.Join(catalog, "agent", "inbox")
	w := NewWaiter(catalog)
	defer w.Close()
	// rests reports whether a pause outlasts several polls. A signal for another folder of this process may end one.
	rests := func() bool {
		for range 20 {
			w.MayHaveChanged(inbox)
			ctx, cancel := context.WithTimeout(t.Context(), 3*lookEvery)
			err := w.Pause(ctx)
			if cancel(); errors.Is(err, context.DeadlineExceeded) {
				return true
			}
		}
		return false
	}
	for _, made := range []string{inbox, filepath.Join(inbox, "letter")} {
		if !rests() {
			t.Fatalf("before %s is made, the waiter polls", made)
		}
		if err := os.MkdirAll(made, 0o700); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), restFor/2)
		err := w.Pause(ctx)
		if cancel(); err != nil || !w.MayHaveChanged(inbox) {
			t.Fatalf("the waiter has not noticed %s: %v", made, err)
		}
	}
}
