package ding

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestASessionEndsWithItsPIDFileThoughThePIDStillAnswers(t *testing.T) {
	watch := sessionWatch{pidFile: filepath.Join(t.TempDir(), "dev.pid")}
	if err := os.WriteFile(watch.pidFile, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		t.Fatal(err)
	}
	if !watch.look() {
		t.Fatal("a live session was missed")
	}
	if err := os.Remove(watch.pidFile); err != nil {
		t.Fatal(err)
	}
	if watch.look() || watch.misses != 1 {
		t.Errorf("after the holder left: %+v", watch)
	}
}
