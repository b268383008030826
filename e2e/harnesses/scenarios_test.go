package harnesses

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

var harnesses = []harness{
	claude,
	codex,
	pi,
	opencode,
	omp,
}

type scenario struct {
	name string
	run  func(*rig)
}

// unsupervised lists the scenarios that need no `st2 up`. Each starts and ends
// with an idle agent.
var unsupervised = []scenario{
	{"idle", mailWakesAnIdleAgentAndSparesTheDraft},
	{"mid-turn", mailSentMidTurnArrives},
	{"dialog", mailSentUnderADialogArrives},
	{"esc", mailSentJustBeforeEscArrives},
	{"bus", agentUsesTheBusWithNoPrompt},
	{"401", refusedLoginIsOneFault},
}

func TestRealHarness(t *testing.T) {
	realPath(t)
	scenarios := append(slices.Clone(unsupervised),
		scenario{"usage", rosterShowsHowFullTheWindowIs},
		scenario{"day", aDayOfWork},
		scenario{"failed-turn", mailOfAFailedTurnComesAgain},
		scenario{"crash", contextIsWholeAfterACrash},
		scenario{"no-supervisor", killingTheSupervisorChangesNothing})
	for _, h := range harnesses {
		t.Run(string(h.driver), func(t *testing.T) {
			for _, s := range scenarios {
				t.Run(s.name, func(t *testing.T) { s.run(start(t, h)) })
			}
			t.Run("early-mail", func(t *testing.T) { mailDoesNotOvertakeThePrompt(prepare(t, h)) })
		})
	}
}

func mailDoesNotOvertakeThePrompt(r *rig) {
	m := r.send()
	r.up()
	r.arrivesOnce(m)
	if text := r.lastRequest(); !strings.Contains(text[:strings.Index(text, m.notice())], firstPrompt) {
		r.t.Fatal("the model got its mail before its prompt")
	}
}

func mailWakesAnIdleAgentAndSparesTheDraft(r *rig) {
	const draft = "a half-typed thought"
	r.keys(draft)
	r.awaitScreen(draft)
	r.arrivesOnce(r.send())
	if strings.Contains(r.lastRequest(), draft) {
		r.t.Fatal("the draft was submitted")
	}
	r.keys(", now finished", "key:return")
	r.awaitRequest("\n" + draft + ", now finished")
	r.awaitState(bus.HarnessIdle)
}

// holdTurn starts a turn that lasts until it is released.
func (r *rig) holdTurn() (release func()) {
	until := make(chan struct{})
	r.send(mockmodel.Reply{Until: until})
	r.awaitScript()
	r.awaitState(bus.HarnessActive)
	return func() { close(until) }
}

func mailSentMidTurnArrives(r *rig) {
	release := r.holdTurn()
	m := r.send()
	release()
	r.arrivesOnce(m)
}

func mailSentUnderADialogArrives(r *rig) {
	if r.dialog == nil {
		r.t.Logf("%s has no permission dialog", r.driver)
		return
	}
	r.send(r.dialog.call)
	r.awaitScreen(r.dialog.shows)
	r.await("the roster shows the question", r.asking)
	m := r.send()
	r.awaitScreen(r.dialog.shows)
	if !r.asking() {
		r.t.Fatal("the dialog was answered for the person")
	}
	r.approve()
	r.arrivesOnce(m)
	if r.asking() {
		r.t.Fatal("the roster still shows the question")
	}
}

func mailSentJustBeforeEscArrives(r *rig) {
	release := r.holdTurn()
	defer release()
	m := r.send()
	r.keys(r.interrupt...)
	if !r.takesAtOnce {
		r.arrivesOnce(m)
		return
	}
	r.awaitDelivered(m)
	r.staysOnce(m)
}

func agentUsesTheBusWithNoPrompt(r *rig) {
	// The model's first step waits until the file name is known.
	named := make(chan struct{})
	m := r.send(mockmodel.Reply{Shell: "st2 message ls", Until: named})
	answer := r.marker()
	r.model.On(m.subject,
		mockmodel.Reply{Shell: "st2 message read " + string(m.name)},
		mockmodel.Reply{Shell: "st2 message reply " + string(m.name) + " -m " + answer},
		mockmodel.Reply{Shell: "st2 message archive " + string(m.name)},
		mockmodel.Reply{Text: "Handled."})
	close(named)
	r.awaitScript()
	r.awaitRequest("Body of " + m.subject)
	if !slices.ContainsFunc(r.leadMail(), func(file string) bool { return strings.Contains(file, answer) }) {
		r.t.Fatal("the lead has no reply")
	}
	_, err := os.Stat(filepath.Join(r.Catalog, "worker", "resources", "archive", string(m.name)))
	r.check(err)
	r.awaitState(bus.HarnessIdle)
}

func refusedLoginIsOneFault(r *rig) {
	before := len(r.leadMail())
	r.model.Refuse(http.StatusUnauthorized)
	r.send()
	r.awaitState(bus.HarnessLoggedOut)
	r.await("the operator hears of it", func() bool { return strings.Contains(r.Run("st2", "inbox"), "log in") })

	held := r.send()
	r.model.Refuse(0)
	r.Run("st2", "nudge", "worker")
	r.arrivesOnce(held)
	if slices.ContainsFunc(r.model.Requests(), func(q mockmodel.Request) bool {
		return q.Refused != 0 && strings.Contains(q.Text, held.subject)
	}) {
		r.t.Error("mail was spent on an agent that was logged out")
	}
	if faults := r.leadMail()[before:]; len(faults) != 0 {
		r.t.Fatalf("the lead got %q, though only a person can log in", faults)
	}
}

func rosterShowsHowFullTheWindowIs(r *rig) {
	var rows []struct {
		Context struct{ UsedTokens, WindowTokens int }
	}
	r.await("the roster has the reply's tokens", func() bool {
		r.check(json.Unmarshal([]byte(r.Run("st2", "agents", "--id", agentID, "--json")), &rows))
		return rows[0].Context.UsedTokens == mockmodel.Tokens
	})
	if known := rows[0].Context.WindowTokens > 0; known != (r.driver != claude.driver) {
		r.t.Errorf("the reading is %+v", rows[0].Context)
	}
}

func contextIsWholeAfterACrash(r *rig) {
	var context strings.Builder
	for line := 0; context.Len() < 300<<10; line++ {
		fmt.Fprintf(&context, "Note %d: \"é\" costs $5 & `more`.\n", line)
	}
	write := r.Command("st2", "context", "write", "worker")
	write.Stdin = strings.NewReader(context.String())
	r.check(write.Run())
	earlier := r.send()
	r.arrivesOnce(earlier)

	before := len(r.model.Requests())
	r.check(syscall.Kill(r.agentPID(), syscall.SIGKILL))
	r.await("the restarted agent asks the model", func() bool { return len(r.model.Requests()) > before })
	first := r.model.Requests()[before].Text
	if n := strings.Count(first, strings.TrimSpace(context.String())); n != 1 {
		r.t.Errorf("the first request, of %d bytes, holds the whole context %d times", len(first), n)
	}
	if !strings.Contains(first, "Run the st2 boot ritual now:") {
		r.t.Error("the first request has no boot ritual")
	}
	if n := strings.Count(first, firstPrompt); n != 1 {
		r.t.Errorf("the resumed conversation holds the first prompt %d times", n)
	}
	r.arrivesOnce(earlier)
}

func killingTheSupervisorChangesNothing(r *rig) {
	pid := r.agentPID()
	r.killSupervisor()
	for _, s := range unsupervised {
		r.t.Log(s.name)
		s.run(r)
	}
	r.Run("st2", "up", "--once")
	if now := r.agentPID(); now != pid {
		r.t.Fatalf("the agent was process %d and is now %d", pid, now)
	}
}

func (r *rig) agentPID() int {
	var stats struct{ Process struct{ PID int } }
	r.check(json.Unmarshal([]byte(r.Run("pty", "stats", "--json", r.agent)), &stats))
	if stats.Process.PID <= 0 {
		r.t.Fatal("the agent has no process")
	}
	return stats.Process.PID
}
