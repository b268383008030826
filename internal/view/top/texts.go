package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// quoted sets an agent's words off, so that they cannot pass for st2's. An exact quote tells a wrapped line from a new one.
func quoted(words string, exact bool) (t text) {
	p := paragraph{lead: faint.on("│ "), hang: faint.on("│ "), exact: exact}
	if exact {
		p.hang = faint.on("↪ ")
	}
	for line := range strings.Lines(human.Visible(words)) {
		p.words = strings.TrimSuffix(line, "\n")
		t = append(t, p)
	}
	return t
}

func remark(words string) text { return text{{words: bus.OneLine(words), pen: faint}} }

func errorText(err error) text {
	if err == nil {
		return nil
	}
	return text{{words: bus.OneLine(err.Error()), pen: warning}}
}

// mailText puts the latest conversation last, where the page opens.
func mailText(conversations []ops.Conversation, older int) (t text) {
	if len(conversations) == 0 {
		return remark("no mail")
	} else if older > 0 {
		t = remark(human.Count(older, "older message") + " left out")
	}
	for _, c := range slices.Backward(conversations) {
		for _, l := range c.Letters {
			if len(t) > 0 {
				t = append(t, paragraph{})
			}
			head := paragraph{lead: faint.on(human.Time(l.Name.Sent().Time(), time.Now())) + " ", hang: "  ", words: "from " + c.With, pen: bold}
			if l.Outgoing {
				head.words, head.pen = "to "+c.With, accent
			} else if l.Unread {
				head.words += " (unread)"
			}
			body := strings.ReplaceAll(l.Body, "\r\n", "\n")
			if l.Subject != "" && l.Subject != strings.TrimSpace(body) {
				head.words += ": " + l.Subject
			}
			head.words = bus.OneLine(head.words)
			t = append(append(t, head), quoted(body, false)...)
		}
	}
	return t
}

func historyText(events []ops.Happening) (t text) {
	if len(events) == 0 {
		return remark("nothing has happened on this host")
	}
	for _, e := range events {
		lead := faint.on(human.Time(e.Time.Time, time.Now())) + " " + accent.on(cell(bus.OneLine(string(e.Kind)), 9))
		t = append(t, paragraph{lead: lead, words: bus.OneLine(e.Summary)})
	}
	return t
}

func diffText(work ops.AgentWork) (t text) {
	var out strings.Builder
	view.WorkOnTerminal(&out, work, true)
	for line := range strings.Lines(out.String()) {
		p := paragraph{words: ansi.Strip(strings.TrimSuffix(line, "\n")), hang: faint.on("↪"), lead: " ", exact: true}
		if code, coloured := strings.CutPrefix(line, "\x1b["); coloured {
			p.pen = pen(code[:strings.IndexByte(code, 'm')])
		}
		t = append(t, p)
	}
	return t
}

func jobsText(s *fleet.Snapshot) text {
	t := errorText(s.JobsErr)
	if len(s.Jobs) == 0 {
		return append(t, remark("no open jobs; `st2 job add` queues one")...)
	}
	const longestName = 16
	idWidth, nameWidth := 0, 0
	for _, j := range s.Jobs {
		idWidth, nameWidth = max(idWidth, len(j.ID.String())), min(max(nameWidth, len(jobTaker(j))), longestName)
	}
	for _, j := range s.Jobs {
		state, words := faint, j.Title
		if j.State.Held() {
			state = "32"
		} else if j.State == messages.JobFailed || len(j.BlockedBy) > 0 {
			state = warning
		}
		if wait := view.JobWait(j); wait != "" {
			words += " [" + wait + "]"
		}
		lead := fmt.Sprintf("%*s %s %s ", idWidth, j.ID, state.on(cell(bus.OneLine(string(j.State)), 8)), cell(jobTaker(j), nameWidth))
		t = append(t, paragraph{lead: lead, words: bus.OneLine(words)})
	}
	return t
}

// jobTaker is who has a job, or else who may get it.
func jobTaker(j fleet.Job) string {
	if name := cmp.Or(j.HolderAddress, j.ToAddress); name != nil {
		return bus.OneLine(*name)
	} else if j.Role != nil {
		return "any " + bus.OneLine(*j.Role)
	}
	return ""
}
