package claude

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

const (
	// wakeStatus makes Claude Code hand an asyncRewake hook's stderr to the model.
	wakeStatus = 2
	// queuePatience is how long a quiet Claude Code gets to take a notice. It
	// keeps its queue through Esc, so an early repeat would arrive as well.
	queuePatience = 30 * time.Second
)

// serveWaker holds a wake hook until there is a notice or a newer hook.
func (d *driver) serveWaker(link *harness.Link) {
	d.mu.Lock()
	if d.waker != nil {
		_ = d.waker.Close()
	}
	d.waker = link
	d.mu.Unlock()
	d.Retry(holdUnarmed)
	_, _ = io.Copy(io.Discard, link)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.waker == link {
		d.waker = nil
	}
}

const holdUnarmed messages.HoldReason = "no wake hook is waiting"

func (d *driver) Send(_ context.Context, n delivery.Notice) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sent.name == n.Name && d.sent.byChannel && d.channel != nil {
		// Claude Code silently ignores a channel that its account may not use.
		d.Logf("the channel gave no receipt: using the wake hook from now on")
		d.channel = nil
	}
	var err error
	switch {
	case d.channel != nil:
		err = d.channel.Encode(channelNotice(n))
	case d.waker != nil:
		err = d.waker.Encode(harness.Reply{Stderr: harness.NoticeText(n) + "\n", Exit: wakeStatus})
		if d.waker = nil; err != nil {
			return "", delivery.Held(holdUnarmed)
		}
	default:
		return "", delivery.Held(holdUnarmed)
	}
	d.sent = sentNotice{name: n.Name, at: time.Now(), byChannel: d.channel != nil}
	return "", err
}

func (d *driver) Find(_ context.Context, n delivery.Notice) (string, error) {
	d.mu.Lock()
	transcript, sent := d.transcript, d.sent
	queued := sent.name == n.Name && !sent.byChannel && min(time.Since(sent.at), time.Since(d.lastHook)) < queuePatience
	d.mu.Unlock()
	if queued {
		return "", delivery.Held(messages.HoldNoReceipt)
	}
	found, err := inTranscript(transcript, harness.Marker(n.Name))
	if err = fsys.IgnoreMissing(err); err != nil {
		return "", fmt.Errorf("cannot read Claude Code's transcript: %w", err)
	}
	if found {
		return "transcript", nil
	}
	return "", nil
}

// inTranscript reports whether a turn has taken text that holds marker.
func inTranscript(path, marker string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		var entry struct{ Type string }
		// The transcript also records what was only queued.
		if bytes.Contains(line, []byte(marker)) && json.Unmarshal(line, &entry) == nil && (entry.Type == "user" || entry.Type == "attachment") {
			return true, nil
		}
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
}
