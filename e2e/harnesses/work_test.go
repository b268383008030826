package harnesses

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

// prose is what a model might write: Markdown, with all that a shell minds.
const prose = "# Now\n\n- We're done here; `make` says \"ok\" & costs $5 (a > b | c).\n\n## Next\nShip it"

// taught quotes text as the ritual says to.
func (r *rig) taught(text string) string {
	r.t.Helper()
	const lesson = "`st2 context write "
	_, rest, found := strings.Cut(r.lastRequest(), lesson)
	flag, _, _ := strings.Cut(rest, " 'TEXT'`")
	if !found || len(flag) > len("--message") {
		r.t.Fatal("the ritual does not say how to pass text")
	}
	return flag + " '" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}

func (r *rig) asking() bool {
	observed, _ := r.box.Observed()
	return observed.Ask == bus.AskPermission
}

// approve answers the permission dialog. Claude Code can ignore the keys of a
// dialog's first moments, so that nobody answers by accident.
func (r *rig) approve() {
	const patience = 2 * time.Second
	var pressed time.Time
	r.await("the dialog is answered", func() bool {
		open := r.asking() && strings.Contains(r.screen(), r.dialog.shows)
		if open && time.Since(pressed) > patience {
			pressed = time.Now()
			r.keys(r.dialog.approve...)
		}
		return !open
	})
}

// turn has the model make the calls, and reports whether the harness stopped to ask.
func (r *rig) turn(calls ...mockmodel.Reply) (asked bool) {
	r.t.Helper()
	end := r.marker()
	r.send(append(calls, mockmodel.Reply{Text: end})...)
	r.await("the turn ends or asks", func() bool {
		asked = r.asking()
		return asked || r.model.Unused() == 0
	})
	if !asked {
		r.awaitState(bus.HarnessIdle)
	}
	return asked
}

// commit has the model commit all that there is, with a person's leave if it needs that.
func (r *rig) commit() {
	r.t.Helper()
	r.Run("sh", "-c", "echo work > "+r.workspace+"/done")
	call := mockmodel.Reply{Shell: "git add -A && git commit -qm Done"}
	if r.dialog != nil {
		call.Input = r.dialog.call.Input
	}
	if r.turn(call) {
		r.awaitScreen(r.dialog.shows)
		r.approve()
		r.awaitScript()
		r.awaitState(bus.HarnessIdle)
	}
	if got := r.Run("git", "-C", r.workspace, "show", "--name-only", "--format=%s"); got != "Done\n\ndone\n" {
		r.t.Fatalf("the last commit is %q", got)
	}
	r.requireClean()
}

func (r *rig) requireClean() {
	r.t.Helper()
	if status := r.Run("git", "-C", r.workspace, "status", "--porcelain"); status != "" {
		r.t.Fatalf("git status says:\n%s", status)
	}
}

func aDayOfWork(r *rig) {
	if first := r.lastRequest(); !strings.Contains(first, ".worker. Your supervisor is ") {
		r.t.Error("the agent is not told where it stands")
	}
	question := r.send()
	r.arrivesOnce(question)
	if r.turn(
		mockmodel.Reply{Shell: "st2 status --set busy"},
		mockmodel.Reply{Shell: "st2 agents"},
		mockmodel.Reply{Shell: "st2 context write " + r.taught("Saved\n"+prose)},
		mockmodel.Reply{Shell: "st2 message send lead --subject 'A note' " + r.taught("Sent\n"+prose)},
		mockmodel.Reply{Shell: "st2 message reply " + string(question.name) + " " + r.taught("Replied\n"+prose)},
	) {
		r.t.Fatal("a bus command was asked about")
	}
	for _, body := range []string{"Sent\n" + prose, "Replied\n" + prose} {
		if !slices.ContainsFunc(r.leadMail(), func(file string) bool { return strings.Contains(file, body) }) {
			r.t.Fatalf("the lead did not get %q", body)
		}
	}
	r.commit()
	// With another prompt, the conversation cannot be what brings it back.
	if first := r.restart("sed -i 's/for mail/for more mail/' cat/worker/agent.kdl"); !strings.Contains(first, "Saved\n"+prose+"\n</context>") {
		r.t.Fatal("the saved context did not come back")
	}
	r.requireClean()
}

// TestWithoutAllowBus shows that it is allow-bus which lets the other tests pass.
func TestWithoutAllowBus(t *testing.T) {
	realPath(t)
	for _, h := range harnesses {
		if h.allowance == "" {
			continue
		}
		t.Run(string(h.driver), func(t *testing.T) {
			r := start(t, h)
			if r.turn(mockmodel.Reply{Shell: "st2 context write -m first"}) {
				t.Fatal("it asks in spite of allow-bus")
			}
			r.restart("sed -i /allow-bus/d cat/worker/agent.kdl")
			r.awaitState(bus.HarnessIdle)
			asked := r.turn(mockmodel.Reply{Shell: "st2 context write -m second"})
			if saved, _, _ := r.box.Context(); string(saved) != "first" || !asked && h.driver != spec.Codex {
				t.Fatalf("the context is %q, and asked = %v", saved, asked)
			}
		})
	}
}

func mailOfAFailedTurnComesAgain(r *rig) {
	r.model.Refuse(http.StatusBadRequest)
	m := r.send()
	r.awaitState(bus.HarnessFailed)
	r.await("the mail counts as not delivered", func() bool {
		has, _ := r.box.HasReceipt(m.name)
		return !has
	})
	r.model.Refuse(0)
	r.awaitRequest(m.notice())
	r.awaitDelivered(m)
	r.awaitState(bus.HarnessIdle)
}

func (r *rig) awaitDelivered(m mail) {
	r.t.Helper()
	r.await("the notice has a receipt", func() bool {
		has, _ := r.box.HasReceipt(m.name)
		return has
	})
}
