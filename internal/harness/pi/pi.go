// Package pi drives pi and its fork OMP through one extension, which reports
// their events and calls sendMessage as it is told.
package pi

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

type driver struct {
	*harness.Session
	start harness.Start
	// opened tells Watch of the first conversation.
	opened chan struct{}

	mu   sync.Mutex
	link *harness.Link
	// file is the conversation's, and taken the notices that it holds.
	file  string
	taken map[bus.Name]bool
	// reported is set from the first report on.
	reported, working bool
	// dialogs holds the open ones.
	dialogs map[requests.Key]openDialog
	calls   calls
	// failure is how the last reply of this turn went wrong, if it did.
	failure *harness.Failure
}

// New returns the driver for pi or OMP, as s says.
func New(s *harness.Session) harness.Driver {
	return &driver{Session: s, opened: make(chan struct{}), dialogs: map[requests.Key]openDialog{}, calls: calls{waiting: map[int]chan outcome{}}}
}

func (d *driver) Launch(ctx context.Context, start harness.Start) (harness.Command, error) {
	d.start = start
	flags := []string{"-e", filepath.Join(d.HookSet, hooks.PiChannel.File())}
	var env []string
	if d.Harness == spec.OMP {
		// By default one daemon serves all of a user's OMPs. A stop of the agent that started it would end the others' services.
		env = []string{"OMP_DAEMON_DIR=" + filepath.Join(d.Dir, "daemon")}
		allowance, err := d.allowBus(ctx, start)
		if err != nil {
			return harness.Command{}, err
		}
		flags = append(allowance, "-e", filepath.Join(d.HookSet, hooks.OMPChannel.File()))
	}
	if start.Resume != "" {
		// Given a missing file, either would begin an empty conversation there.
		if _, err := os.Stat(start.Resume); err != nil {
			return harness.Command{}, err
		}
		flags = append(flags, "--session", start.Resume)
	}
	argv := start.With(d.Harness, flags...)
	switch {
	case strings.HasPrefix(start.Prompt, "-"):
		argv = append(argv, "--", start.Prompt)
	case strings.HasPrefix(start.Prompt, "@"): // That would name a file.
		argv = append(argv, " "+start.Prompt)
	case start.Prompt != "":
		argv = append(argv, start.Prompt)
	}
	return harness.Command{Argv: argv, Env: env}, nil
}

// Watch ends the boot of a harness that may take no first turn. Any other is
// ready only once that turn runs: mail that began one earlier would make it
// refuse the prompt.
func (d *driver) Watch(ctx context.Context) error {
	const firstTurnWait = 2 * time.Second
	if prompt := d.start.Prompt; prompt != "" && prompt[0] != '/' {
		return nil
	}
	select {
	case <-ctx.Done():
		return nil
	case <-d.opened:
	}
	if woken := d.start.Resume != ""; !woken && !sleep.For(ctx, firstTurnWait) {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.reported {
		d.settle()
	}
	return nil
}

// order is what the extension is told.
type order struct {
	Message  *message `json:"message,omitempty"`
	WhenIdle options  `json:"whenIdle"`
	WhenBusy options  `json:"whenBusy"`
	// Opening goes before the messages of a conversation that was emptied in place.
	Opening []message `json:"opening,omitempty"`
	Call    *call     `json:"call,omitempty"`
	// Restored lets the harness go on with its start.
	Restored bool `json:"restored,omitempty"`
}

type message struct {
	Type    string `json:"customType"`
	Content string `json:"content"`
	Display bool   `json:"display"`
	Details struct {
		Name bus.Name `json:"name,omitempty"`
	} `json:"details"`
}

type options struct {
	TriggerTurn bool   `json:"triggerTurn,omitempty"`
	DeliverAs   string `json:"deliverAs,omitempty"`
}

// wake hands m to the model, in this turn or a new one.
func (d *driver) wake(m message) error {
	steer := options{TriggerTurn: true, DeliverAs: "steer"}
	o := order{Message: &m, WhenIdle: steer, WhenBusy: steer}
	if d.Harness == spec.OMP { // Its steer would push a running command into the background.
		o.WhenBusy.DeliverAs = "aside"
	}
	return d.link.Encode(o)
}

func (d *driver) Hears() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.link != nil
}

const holdUnloaded messages.HoldReason = "the extension is not loaded"

func (d *driver) Send(_ context.Context, n delivery.Notice) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.link == nil {
		return "", delivery.Held(holdUnloaded)
	}
	m := message{Type: "st2-notice", Content: harness.NoticeText(n), Display: true}
	m.Details.Name = n.Name
	return "", d.wake(m)
}

func (d *driver) Find(_ context.Context, n delivery.Notice) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.taken[n.Name] {
		return "conversation", nil
	}
	return "", nil
}
