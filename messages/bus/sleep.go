package bus

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
)

// Sleep is the supervisor's mark that an agent is stopped for being idle. It is
// written before the stop and removed before the next launch.
type Sleep struct {
	Since Millis `json:"sinceMs"`
	// Boot is its host's at the time. The record of the stop itself lasts no longer.
	Boot string `json:"boot"`
}

type sleepFile struct {
	Version int `json:"version"`
	Sleep
}

const (
	sleepName = "asleep"
	// fallingAsleep outlasts a stop. A mark whose supervisor has died holds mail no longer than this.
	fallingAsleep = 15 * time.Second
)

var sleepStyle = style{temp: liveStyle.temp, durable: true}

// MarkSleep writes the mark, durably.
func (b Box) MarkSleep(boot string) error {
	if err := b.put(fsys.Replace, b.path(sleepName), encodeRecord(sleepFile{recordVersion, Sleep{b.now(), boot}}), sleepStyle); err != nil {
		return fmt.Errorf("cannot record the sleep: %w", err)
	}
	return nil
}

// UnmarkSleep removes it, durably: no power cut may send a working agent back to sleep.
func (b Box) UnmarkSleep() error {
	err := fsys.Discard(b.bus.FS, b.path(sleepName))
	if err == nil {
		err = fsys.IgnoreMissing(b.bus.FS.Sync(b.state))
	}
	if err != nil {
		return fmt.Errorf("cannot remove the record of the sleep: %w", err)
	}
	return nil
}

// Sleep reads the mark. One that is damaged is found, and zero.
func (b Box) Sleep() (_ Sleep, found bool, err error) {
	file, err := readRecord[sleepFile](b, b.path(sleepName))
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return Sleep{}, false, fsys.IgnoreMissing(err)
	}
	return file.Sleep, true, nil
}

// FallingAsleep reports whether the agent's program may be stopped at any moment.
func (b Box) FallingAsleep() bool {
	mark, found, _ := b.Sleep()
	return found && b.bus.Now().Sub(mark.Since.Time()).Abs() < fallingAsleep
}

// Unannounced reports an unread message that is worth a turn, and that the agent has yet to be told of.
func (b Box) Unannounced() (bool, error) {
	names, err := b.Names(Inbox)
	for _, name := range slices.Backward(names) {
		if delivered, err := b.HasReceipt(name); err != nil {
			return false, err
		} else if delivered {
			continue
		}
		// A courier announces even a file that it cannot read.
		if m, err := b.Read(Inbox, name, HeaderOnly); !errors.Is(err, ErrNoMessage) && (err != nil || m.Wakes()) {
			return true, nil
		}
	}
	return false, err
}

// LastTold returns when a message was last announced or archived, or zero.
func (b Box) LastTold() (newest time.Time, _ error) {
	for _, folder := range []string{b.path("receipts"), b.Folder(Archive)} {
		info, err := b.bus.FS.Stat(folder)
		if fsys.IgnoreMissing(err) != nil {
			return newest, err
		}
		if err == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
		}
	}
	return newest, nil
}
