package claude

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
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
	d.waker, d.armed = link, true
	d.mu.Unlock()
	d.Retry(holdUnarmed)
	_, _ = io.Copy(io.Discard, link)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.waker == link {
		d.waker = nil
	}
}

// Hears allows for a turn, in which the wake hook may be spent until its end.
func (d *driver) Hears() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.waker != nil || d.channel != nil || !d.armed || !d.turnSince.IsZero()
}

const (
	holdUnarmed   messages.HoldReason = "no wake hook is waiting"
	holdPromptDue messages.HoldReason = "its first prompt is not submitted yet"
	holdBlocked   messages.HoldReason = "a UserPromptSubmit hook of Claude Code's blocked the notice"
)

// awaitsPrompt reports that a notice would be queued ahead of the launch's prompt.
// The wait is bounded, since a prompt such as /model raises no hook.
func (d *driver) awaitsPrompt() bool {
	return d.promptDue && (time.Since(d.lastHook) < queuePatience || !d.askSince.IsZero())
}

// submitted follows UserPromptSubmit. Another hook may yet block the prompt, so
// that is the receipt only where Claude Code keeps no files to tell by.
func (d *driver) submitted() {
	d.sent.submitted = true
	_, noTranscript := os.Stat(d.transcript)
	if _, noStatus := os.Stat(d.statusFile()); noTranscript != nil && (noStatus != nil || d.start.Has("--no-session-persistence")) {
		d.receive()
	}
}

// confirm gives the receipt of a submitted notice once a turn has it.
func (d *driver) confirm() {
	if !d.sent.submitted {
		return
	}
	from := d.sent.from
	if from.path != d.transcript {
		from = mark{path: d.transcript}
	}
	if found, _ := inTranscript(from, harness.Marker(d.sent.name)); found {
		d.receive()
	}
}

func (d *driver) receive() {
	d.Received(d.sent.name, "UserPromptSubmit")
	d.sent = sentNotice{}
}

func (d *driver) Send(_ context.Context, n delivery.Notice) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sent.name == n.Name && d.sent.byChannel && !d.sent.submitted && d.channel != nil {
		// Claude Code silently ignores a channel that its account may not use.
		d.Logf("the channel gave no receipt: using the wake hook from now on")
		d.channel = nil
	}
	from := mark{path: d.transcript}
	if info, err := os.Stat(d.transcript); err == nil {
		from.size = info.Size()
	}
	var err error
	switch {
	case d.awaitsPrompt():
		return "", delivery.Held(holdPromptDue)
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
	d.sent = sentNotice{name: n.Name, at: time.Now(), byChannel: d.channel != nil, from: from}
	return "", err
}

func (d *driver) Find(_ context.Context, n delivery.Notice) (string, error) {
	d.mu.Lock()
	transcript, sent := d.transcript, d.sent
	queued := sent.name == n.Name && !sent.byChannel && !sent.submitted && min(time.Since(sent.at), time.Since(d.lastHook)) < queuePatience
	d.mu.Unlock()
	if queued {
		return "", delivery.Held(messages.HoldNoReceipt)
	}
	found, err := inTranscript(mark{path: transcript}, harness.Marker(n.Name))
	if err = fsys.IgnoreMissing(err); err != nil {
		return "", fmt.Errorf("cannot read Claude Code's transcript: %w", err)
	}
	if found {
		return "transcript", nil
	}
	if sent.name == n.Name && sent.submitted && time.Since(sent.at) < queuePatience {
		return "", delivery.Held(holdBlocked)
	}
	return "", nil
}

// inTranscript reports whether a turn has taken text that holds marker.
func inTranscript(from mark, marker string) (bool, error) {
	file, err := os.Open(from.path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	for lines := bufio.NewReader(io.NewSectionReader(file, from.size, math.MaxInt64-from.size)); ; {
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
