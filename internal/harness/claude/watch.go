package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/st2/st2/messages/bus"
)

const (
	lookEvery = 500 * time.Millisecond
	// closeLag is how long the status file may still show a dialog that has closed.
	closeLag = 3 * time.Second
)

// Watch follows Claude Code's status file while a turn lasts, because no hook
// runs when the person presses Esc or answers a dialog. Without that file, the
// next hook puts the state right.
func (d *driver) Watch(ctx context.Context) error {
	var look <-chan time.Time
	for wasBusy := false; ; {
		select {
		case <-ctx.Done():
			d.count()
			return nil
		case <-d.turnBegun:
		case <-look:
		}
		busy := d.readStatus()
		d.measure()
		d.count()
		// The transcript trails the hooks, so it gets one more look after a turn.
		if look = nil; busy || wasBusy {
			look = time.After(lookEvery)
		}
		wasBusy = busy
	}
}

func (d *driver) statusFile() string {
	dir := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(os.Getenv("HOME"), ".claude"))
	return filepath.Join(dir, "sessions", strconv.Itoa(d.pid)+".json")
}

// status is empty if the file cannot be read.
func (d *driver) status() (status string, written time.Time) {
	var file struct{ Status string }
	info, err := os.Stat(d.statusFile())
	data, _ := os.ReadFile(d.statusFile())
	if err != nil || json.Unmarshal(data, &file) != nil {
		return "", time.Time{}
	}
	return file.Status, info.ModTime()
}

// readStatus reports whether the turn goes on. "shell" is idle, with a command in the background.
func (d *driver) readStatus() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.confirm()
	if d.turnSince.IsZero() {
		return false
	}
	d.followStatus()
	// The file trails the hooks, so only what was written after one can overrule it.
	switch status, written := d.status(); {
	case status == "idle" && d.awaitsPrompt():
		d.enter(bus.HarnessActive, bus.AskNone)
	case (status == "idle" || status == "shell") && written.After(d.turnSince):
		d.enter(bus.HarnessIdle, bus.AskNone)
	case status == "waiting" && written.Before(d.lastHook) && time.Since(d.lastHook) < closeLag:
	case status == "waiting" && d.askSince.IsZero() && time.Since(d.lastHook) > lookEvery:
		d.enter(bus.HarnessActive, bus.AskPermission)
		d.askSince = written
	case status == "busy" && !d.askSince.IsZero() && written.After(d.askSince):
		d.enter(bus.HarnessActive, bus.AskNone)
	}
	return !d.turnSince.IsZero()
}
