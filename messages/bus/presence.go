package bus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
)

// Presence says whether an agent is there and may be disturbed.
type Presence string

// Unknown is never set: it is what a stale or damaged file reads as.
const (
	Offline   Presence = "offline"
	Available Presence = "available"
	Busy      Presence = "busy"
	Away      Presence = "away"
	DND       Presence = "dnd"
	Unknown   Presence = "unknown"
)

// Known reports whether an agent can have that presence.
func (p Presence) Known() bool { return p == Unknown || p.settable() }

func (p Presence) settable() bool {
	return slices.Contains([]Presence{Offline, Available, Busy, Away, DND}, p)
}

// presenceFile is the status file as found. Only a well-formed one has a stamp.
type presenceFile struct {
	word             Presence
	stamp            Millis
	missing, oneLine bool
}

func (b Box) statusPath() string { return b.dir + "/status" }

func (b Box) readPresence() presenceFile {
	data, err := b.bus.FS.ReadFile(b.statusPath(), recordLimit)
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	first, second, twoLines := strings.Cut(text, "\n")
	word := Presence(strings.TrimSpace(first))
	if word == Unknown {
		return presenceFile{word: Unknown}
	}
	if !word.settable() {
		// A power cut can leave the file empty.
		return presenceFile{word: Offline, missing: errors.Is(err, fs.ErrNotExist) || err == nil && text == ""}
	}
	info, err := b.bus.FS.Stat(b.statusPath())
	if err != nil {
		return presenceFile{word: Offline}
	}
	stamp := Millis(info.ModTime().UnixMilli())
	if twoLines {
		digits, ok := strings.CutPrefix(second, "v1 ")
		written, err := strconv.ParseUint(digits, 10, 63)
		if !ok || err != nil {
			return presenceFile{word: Unknown}
		}
		// Sync only makes a file look newer, so the older time is the true
		// one. A stamp from the future is kept, to be disbelieved.
		if Millis(written) < stamp || Millis(written).Time().Sub(b.bus.Now()) > clockSkew {
			stamp = Millis(written)
		}
	}
	return presenceFile{word: word, stamp: max(stamp, 1), oneLine: !twoLines}
}

// Presence returns what the status file means now, and its stamp or zero.
func (b Box) Presence() (Presence, Millis) {
	file := b.readPresence()
	if file.stamp != 0 && !b.fresh(file.stamp) {
		return Unknown, file.stamp
	}
	return file.word, file.stamp
}

// SetPresence declares the agent's presence.
func (b Box) SetPresence(p Presence) error {
	if !p.settable() {
		return fmt.Errorf("cannot set the status to %q: use offline, available, busy, away or dnd", p)
	}
	return b.changePresence(func() error { return b.writePresence(p, b.now()) })
}

// RefreshPresence restamps the presence of an agent whose session is alive.
// It never renews dnd, so that a forgotten one cannot hold mail for ever.
func (b Box) RefreshPresence() error {
	return b.changePresence(func() error {
		switch file := b.readPresence(); {
		case file.missing:
			return b.writePresence(Available, b.now())
		case file.word == DND && file.oneLine:
			return b.writePresence(DND, file.stamp)
		case file.word != DND && file.stamp != 0:
			return b.writePresence(file.word, b.now())
		}
		return nil
	})
}

func (b Box) writePresence(p Presence, stamp Millis) error {
	return b.put(fsys.Replace, b.statusPath(), fmt.Appendf(nil, "%s\nv1 %d\n", p, stamp), liveStyle)
}

// changePresence keeps a refresh from writing an old word over a new one.
func (b Box) changePresence(change func() error) error {
	if err := b.locked(change); err != nil {
		return fmt.Errorf("cannot write the status: %w", err)
	}
	return nil
}

// locked serialises this host's read-then-write changes to the agent's state.
func (b Box) locked(change func() error) error {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var unlock fsys.Unlock
	err := b.inFolder(b.state, func() (err error) {
		unlock, err = b.bus.FS.Lock(ctx, b.path(".state.lock"), fsys.Exclusive)
		return err
	})
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}
