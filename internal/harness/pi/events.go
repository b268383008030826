package pi

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/messages/bus"
)

// event is the extension's excerpt of one of the harness's events.
type event struct {
	Name string `json:"event"`
	Idle bool   `json:"idle"`
	// File is the conversation's, and Notices what it held when it was opened.
	File    string     `json:"file"`
	Notices []bus.Name `json:"notices"`

	Role         string   `json:"role"`
	Notice       bus.Name `json:"notice"`
	StopReason   string   `json:"stopReason"`
	Error        string   `json:"error"`
	Status       int      `json:"status"`
	WillContinue bool     `json:"willContinue"`
	DelayMs      float64  `json:"delayMs"`
	// Tokens counts a reply and its request, and Window is the model's limit.
	Tokens  float64    `json:"tokens"`
	Window  float64    `json:"window"`
	Dialog  dialog     `json:"dialog"`
	Outcome outcome    `json:"outcome"`
	Model   string     `json:"model"`
	Usage   replyUsage `json:"usage"`
	// Phases is OMP's to-do list.
	Phases []struct {
		Tasks []struct{ Content, Status string }
	} `json:"phases"`
}

// longRetry is the pause from which a retry counts as a failure.
const longRetry = time.Minute

func (d *driver) ServeHook(_ context.Context, call harness.Call, link *harness.Link) {
	for call.Hook == hooks.PiChannel {
		var e event
		err := link.Decode(&e)
		d.mu.Lock()
		if err == nil {
			d.handle(e, link)
		} else if d.link == link {
			d.link = nil
		}
		d.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (d *driver) handle(e event, link *harness.Link) {
	if e.Name == "session_start" {
		d.link = link
		d.open(e)
	}
	if link != d.link {
		return
	}
	switch e.Name {
	case "agent_start":
		d.reported, d.working, d.file = true, true, cmp.Or(e.File, d.file)
		if !d.start.Has("--session", "--session-id", "--resume", "-r", "--continue", "-c", "--fork") {
			d.Remember(d.file)
		}
		d.show()
	case "usage":
		d.count(e)
	case "session_compact":
		d.Uses(bus.Usage{})
	case "session_cleared":
		d.Uses(bus.Usage{})
		_ = link.Encode(order{Opening: d.opening(d.Restore()), Restored: true})
	case "message_end":
		d.messageEnded(e)
	case "agent_end":
		if d.Harness == spec.OMP && !e.WillContinue {
			d.settle()
		}
	case "agent_settled":
		d.settle()
	case "auto_retry_start":
		if time.Duration(e.DelayMs)*time.Millisecond >= longRetry {
			failure := e.failure()
			failure.Until = time.Now().Add(time.Duration(e.DelayMs)*time.Millisecond + longRetry) // It tries first itself.
			d.Fail(*failure)
		}
	default:
		d.followDialogs(e)
	}
}

func (d *driver) show() {
	switch {
	case d.asking() != "":
		d.Asking(d.asking())
	case d.working:
		d.Working()
	default:
		d.Idle()
	}
}

// open gives a conversation the saved context and the ritual.
func (d *driver) open(e event) {
	restored := d.start.Restored
	defer d.Retry(holdUnloaded)
	switch {
	case d.taken == nil:
		close(d.opened)
	case e.File != "" && e.File == d.file: // Only the extension was reloaded.
		_ = d.link.Encode(order{Restored: true})
		return
	default:
		restored = d.Restore()
		d.endRequests(bus.AskNone)
		d.Remember("")
		d.Uses(bus.Usage{})
		d.settle()
	}
	d.file, d.taken = e.File, map[bus.Name]bool{}
	for _, name := range e.Notices {
		d.taken[name] = true
	}
	for _, m := range d.opening(restored) {
		_ = d.link.Encode(order{Message: &m})
	}
	_ = d.link.Encode(order{Restored: true})
}

// opening is what a conversation begins with.
func (d *driver) opening(restored harness.Restored) []message {
	if d.Harness == spec.OMP { // Its patterns take -m and the text after it for a shell's -c or -e, and then ask.
		restored.Instructions = strings.ReplaceAll(restored.Instructions, " -m '", " --message '")
	}
	ritual := message{Type: "st2-ritual", Content: restored.Instructions}
	if restored.Context == "" {
		return []message{ritual}
	}
	return []message{{Type: "st2-context", Content: restored.Context}, ritual}
}

func (d *driver) settle() {
	d.endRequests(bus.AskReview)
	if d.working = false; d.failure != nil {
		d.Fail(*d.failure)
	} else {
		d.show()
	}
	d.reported, d.failure = true, nil
}

func (d *driver) messageEnded(e event) {
	switch {
	case e.Notice != "":
		d.taken[e.Notice] = true
		d.Received(e.Notice, e.Name)
		if e.Idle { // After Esc, OMP stores a waiting notice and starts no turn.
			_ = d.wake(message{Type: "st2-wake", Content: "[DING] see the st2 notice above"})
		}
	case e.Phases != nil:
		var steps []harness.PlanStep
		for _, phase := range e.Phases {
			for _, task := range phase.Tasks {
				steps = append(steps, harness.PlanStep{Text: task.Content, Done: task.Status == "completed", Active: task.Status == "in_progress"})
			}
		}
		d.Plan(steps)
	case e.Role != "assistant":
	case e.StopReason == "error":
		d.failure = e.failure()
	case e.StopReason == "aborted":
		d.failure = nil
	default:
		d.failure = nil
		d.Uses(bus.Usage{Used: int(e.Tokens), Window: int(e.Window)})
		d.Answered()
	}
}

func (e event) failure() *harness.Failure {
	if e.Status == 0 { // pi gives the status only in its text.
		e.Status, _ = strconv.Atoi(regexp.MustCompile(`\b[45]\d\d\b`).FindString(e.Error))
	}
	return &harness.Failure{Kind: harness.KindOfStatus(e.Status), Cause: e.Error}
}
