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

const lookEvery = 500 * time.Millisecond

// Watch follows Claude Code's status file while a turn lasts, because no hook
// runs when the person presses Esc or answers a dialog. Without that file, the
// next hook puts the state right.
func (d *driver) Watch(ctx context.Context) error {
	var look <-chan time.Time
	for wasBusy := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-d.turnBegun:
		case <-look:
		}
		busy := d.readStatus()
		d.measure()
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

// readStatus reports whether the turn goes on. "shell" is idle, with a command in the background.
func (d *driver) readStatus() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.confirm()
	if d.turnSince.IsZero() {
		return false
	}
	path := d.statusFile()
	var file struct{ Status string }
	info, err := os.Stat(path)
	data, _ := os.ReadFile(path)
	// The file trails the hooks, so only what was written after one can overrule it.
	switch {
	case err != nil || json.Unmarshal(data, &file) != nil:
	case (file.Status == "idle" || file.Status == "shell") && info.ModTime().After(d.turnSince):
		d.enter(bus.HarnessIdle, bus.AskNone)
	case file.Status == "waiting" && d.askSince.IsZero() && time.Since(d.lastHook) > lookEvery:
		d.enter(bus.HarnessActive, bus.AskPermission)
		d.askSince = info.ModTime()
	case file.Status == "busy" && !d.askSince.IsZero() && info.ModTime().After(d.askSince):
		d.enter(bus.HarnessActive, bus.AskNone)
	}
	return !d.turnSince.IsZero()
}
