package drivers

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/harness/codex/codextest"
	"github.com/st2/st2/messages/bus"
)

func TestCodexCountsMailOnlyOnItsReceipt(t *testing.T) {
	s := newAppServer(t)
	s.begin()
	name := s.send("One")
	if f := s.expect("turn/steer", name); f.Params.ExpectedTurnID != "first" || f.Params.ThreadID != "T" {
		t.Fatalf("steered %+v", f.Params)
	}
	s.endTurn("interrupted") // Esc drops what was queued.
	again := s.expect("turn/start", name)
	if progress, _ := s.box.Progress(name); progress.State == bus.Delivered {
		t.Fatal("a send counted as a receipt")
	}
	s.take(again)
	s.awaitMail(name, bus.Delivered)
}

func TestCodexMailWaitsForATurnThatTakesNoInput(t *testing.T) {
	s := newAppServer(t)
	s.answer("turn/steer", "cannot steer a review")
	s.begin()
	name := s.send("One")
	s.expect("turn/steer", name)
	s.awaitMail(name, bus.Held)
	s.endTurn("completed")
	for f := range s.inputs {
		if f.Method == "turn/start" {
			s.take(f)
			break
		}
	}
	s.awaitMail(name, bus.Delivered)
}

func TestCodexResumesAndSendsNothingTwice(t *testing.T) {
	s := newAppServer(t)
	s.begin("-a", "never", "--search")
	name := s.send("Taken just before the crash")
	taken := s.expect("turn/steer", name)
	s.crash()
	server := s.servers()[1]
	testkit.Eventually(t, "the server has died with its driver", func() bool { return !slices.Contains(s.Processes(), server) })

	s.answer("thread/items/list", fmt.Sprintf(`{"data": [{"item": {"type": "userMessage", "clientId": %q}}]}`, taken.Params.ClientUserMessageID))
	argv := s.begin("-a", "never", "--search")
	if argv[0] != "resume" || !slices.Equal(argv[3:6], []string{"--search", "--", "T"}) || argv[6] == firstPrompt {
		t.Fatalf("resumed with %q", argv)
	}
	s.awaitMail(name, bus.Delivered)
	s.expect("turn/steer", s.send("The next one"))
	if n := len(s.servers()); n != 3 {
		t.Errorf("%d servers were started, want two at first and then one", n)
	}

	s.crash()
	if argv := s.start("-a", "on-request", firstPrompt); argv[0] == "resume" {
		t.Fatal("a thread that has the old permissions was resumed")
	}
}

func (s *appServer) servers() (pids []int) {
	for _, line := range strings.Fields(s.read(s.path("servers"))) {
		pid, err := strconv.Atoi(line)
		s.check(err)
		pids = append(pids, pid)
	}
	return pids
}

func TestCodexTrustsOnlyVerifiedHooks(t *testing.T) {
	s := newAppServer(t)
	context := s.saveLargeContext()
	argv := s.start(firstPrompt)
	server := s.read(s.path("server-argv"))
	s.contains(server, "additionalContextLimit=0",
		"\n"+`hooks.state={"copy"={trusted_hash="h2",enabled=false},"ours"={trusted_hash="h1",enabled=true}}`+"\n")
	if strings.Contains(server+strings.Join(argv, " "), "dangerously") {
		t.Fatalf("a check was bypassed: %s %q", server, argv)
	}
	printed := s.do(`"$ST_BIN" hook codex-session-start </dev/null`)
	s.contains(printed, ritual, "Note 0:", fmt.Sprintf("Note %d:", strings.Count(context, "\n")-1))
}

func TestCodexThreadGetsTheSameContextOnce(t *testing.T) {
	s := newAppServer(t)
	s.check(s.box.WriteContext([]byte("First notes.")))
	s.begin()
	expect := func(why, source, text string, given bool) {
		t.Helper()
		printed := s.do(fmt.Sprintf(`echo '{"session_id": "T", "source": %q}' | "$ST_BIN" hook codex-session-start`, source))
		if s.contains(printed, ritual); strings.Contains(printed, text) != given {
			t.Fatalf("%s: the hook printed %s", why, printed)
		}
	}
	answer := func() {
		s.tell("item/completed", `"item": {"type": "agentMessage"}`)
		s.status("idle", "")
		s.awaitState(bus.HarnessIdle, bus.AskNone)
		s.status("active", "")
		s.awaitState(bus.HarnessActive, bus.AskNone)
	}
	expect("at first", "startup", "First notes.", true)
	expect("with no sign that the thread has it", "resume", "First notes.", true)
	answer()
	expect("unchanged", "resume", "First notes.", false)
	s.do(`"$ST_BIN" hook codex-pre-compact </dev/null`)
	expect("compacted", "resume", "First notes.", true)
	answer()
	s.check(s.box.WriteContext([]byte("Later notes.")))
	expect("changed", "resume", "Later notes.", true)
}

func TestCodexIsToldOfAFailedRestore(t *testing.T) {
	s := newAppServer(t)
	s.Write("cat/worker/resources/context/now.md/a folder", "")
	s.begin()
	s.contains(s.do(`"$ST_BIN" hook codex-session-start </dev/null`), ritual, "FAILED")
	s.contains(s.awaitFaults(1)[0].Subject, "restore-failed")
}

func TestCodexReportsAHookThatDidNotRun(t *testing.T) {
	s := newAppServer(t)
	s.start(firstPrompt)
	s.announce("T", `"threadSource": "user"`)
	s.status("active", "")
	s.endTurn("completed")
	s.contains(s.awaitFaults(1)[0].Subject, "restore-failed")
}

func TestCodexLaunchIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*appServer){
		"gone: turn/steer": func(s *appServer) {
			s.check(os.RemoveAll(s.path("schema")))
			s.check(os.CopyFS(s.path("schema"), codextest.Schema(strings.Replace(codextest.Definitions, "turn/steer", "turn/join", 1))))
		},
		"does not load st2's session-start hook": func(s *appServer) { s.answer("hooks/list", `{"data": []}`) },
	} {
		t.Run(want, func(t *testing.T) {
			s := newAppServer(t)
			spoil(s)
			out, _ := s.command("--", "codex", firstPrompt).CombinedOutput()
			s.contains(string(out), want)
			s.contains(s.awaitFaults(1)[0].Body, want)
			if _, err := os.Stat(s.path("argv")); err == nil {
				t.Fatal("Codex was launched")
			}
		})
	}
}

func TestCodexShowsQuestionsAndPlansAndAnswersNothing(t *testing.T) {
	s := newAppServer(t)
	s.begin()
	s.write(`{"id": 1, "method": "item/commandExecution/requestApproval", "params": {}}`)
	s.status("active", `"waitingOnApproval"`)
	s.awaitState(bus.HarnessActive, bus.AskPermission)
	s.tell("turn/plan/updated", `"plan": [{"step": "Read", "status": "completed"}, {"step": "Fix", "status": "inProgress"}]`)
	s.status("active", `"waitingOnUserInput"`)
	s.awaitState(bus.HarnessActive, bus.AskQuestion)
	if activity, _ := s.box.Activity(); activity.Plan != "[x] Read; [ ] Fix" || activity.Step != "Fix" {
		t.Errorf("activity is %+v", activity)
	}
	s.expect("turn/steer", s.send("Under the dialog"))
	if s.calls("") != 0 {
		t.Fatal("the driver answered a request for approval")
	}
}

func TestCodexFailures(t *testing.T) {
	for info, state := range map[string]bus.HarnessState{
		`{"httpConnectionFailed": {"httpStatusCode": 401}}`:          bus.HarnessLoggedOut,
		`{"responseTooManyFailedAttempts": {"httpStatusCode": 429}}`: bus.HarnessRateLimited,
		`"usageLimitExceeded"`: bus.HarnessRateLimited,
		`"somethingNew"`:       bus.HarnessFailed,
		`null`:                 bus.HarnessFailed,
	} {
		t.Run(string(state), func(t *testing.T) {
			s := newAppServer(t)
			s.begin()
			s.failTurn(info)
			s.awaitState(state, bus.AskNone)
			s.contains(s.awaitFailure(state), "No to ***")
			name := s.send("After the failure")
			if state != bus.HarnessFailed {
				s.awaitMail(name, bus.Held)
				s.Run("st2", "nudge", "worker", "--host", "lab")
			}
			s.expect("turn/start", name)
		})
	}
}

// Until the driver has subscribed, it hears of no turn.
func TestCodexFailureBeforeTheSubscriptionIsFound(t *testing.T) {
	s := newAppServer(t)
	s.answer("thread/resume", "no rollout found")
	s.start(firstPrompt)
	s.announce("T", `"threadSource": "user"`)
	s.status("active", "")
	s.awaitCalls("thread/resume", 2)
	s.status("systemError", "")
	s.answer("thread/turns/list", `{"data": [{"id": "first", "status": "failed", "error": {"message": "No.", "codexErrorInfo": "unauthorized"}}]}`)
	s.answer("thread/resume", "{}")
	s.awaitState(bus.HarnessLoggedOut, bus.AskNone)
}

func TestCodexMailFollowsANewThreadAndANewConnection(t *testing.T) {
	s := newAppServer(t)
	s.begin()
	s.mu.Lock()
	_ = s.conn.CloseNow()
	s.mu.Unlock()
	s.awaitState(bus.HarnessIdle, bus.AskNone) // So thread/read says.
	s.status("active", "")
	s.awaitState(bus.HarnessActive, bus.AskNone)
	s.announce("U", `"threadSource": "user"`)
	s.announce("helper", `"threadSource": "subagent", "parentThreadId": "U"`)
	s.awaitState(bus.HarnessIdle, bus.AskNone)
	if f := s.expect("turn/start", s.send("One")); f.Params.ThreadID != "U" {
		t.Fatalf("mail went to thread %s", f.Params.ThreadID)
	}
}

func TestCodexEndsWithItsServer(t *testing.T) {
	s := newAppServer(t)
	s.begin()
	s.check(syscall.Kill(s.servers()[1], syscall.SIGKILL))
	s.contains(s.awaitFaults(1)[0].Body, "app-server", "last words")
	if s.driver.Wait() == nil {
		t.Fatal("the driver exited as if all were well")
	}
}

func TestCodexServerLogIsCapped(t *testing.T) {
	s := newAppServer(t)
	s.begin()
	log := strings.TrimSpace(s.Run("find", "state", "-name", "app-server.log"))
	s.Write(log, strings.Repeat("x", 2<<20))
	testkit.Eventually(t, "the log starts again", func() bool { return s.read(s.path(log)) == "" })
}
