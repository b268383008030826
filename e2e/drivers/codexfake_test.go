package drivers

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/harness/codex/codextest"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/messages/bus"
)

// codexPuppet's server only points its socket at the test's.
const codexPuppet = `#!/bin/sh
case "$1 $2" in
--version*) exec echo codex-cli 0.0.1;;
"app-server generate-json-schema") exec cp -R "$HOME/schema/." "$4";;
"app-server --listen")
	printf '%s\n' "$@" > "$HOME/server-argv"; echo $$ >> "$HOME/servers"; echo "last words" >&2
	ln -s "$HOME/app.sock" "${3#unix://}"; exec sleep 600;;
esac
case "$*" in *" lost "*) exit 1;; esac
`

// appServer plays Codex's app server.
type appServer struct {
	*rig
	// inputs has each turn/start and turn/steer.
	inputs chan codexFrame
	// responses has the ID and result of each answer to a request.
	responses chan string

	mu   sync.Mutex
	conn *websocket.Conn
	// results holds the answer to each method. A string that is no object is a refusal.
	results map[string]string
	called  map[string]int
}

type codexFrame struct {
	ID     json.RawMessage
	Method string
	Result json.RawMessage
	Params struct {
		ThreadID, TurnID, ExpectedTurnID, ClientUserMessageID string
		Input                                                 []struct{ Text string }
	}
}

func newAppServer(t *testing.T) *appServer {
	s := &appServer{rig: newRig(t, spec.Codex), inputs: make(chan codexFrame, 100), responses: make(chan string, 100), called: map[string]int{}}
	// Through sh, since a script that was just written may be too busy to run.
	s.Write("fakes/codex.sh", codexPuppet+s.read(s.path("fakes", "codex")))
	s.Run("sh", "-c", "rm fakes/codex; cat fakes/codex.sh > fakes/codex; chmod +x fakes/codex")
	s.check(os.CopyFS(s.path("schema"), codextest.Schema(codextest.Definitions)))
	own := hooks.SetDir(s.path("state", "st2", "hooks")) + "/codex-session-start.sh"
	s.results = map[string]string{
		"hooks/list": fmt.Sprintf(`{"data": [{"hooks": [
			{"key": "ours", "currentHash": "h1", "source": "sessionFlags", "command": %q},
			{"key": "copy", "currentHash": "h2", "source": "project", "command": %[1]q},
			{"key": "lookalike", "currentHash": "h3", "source": "project", "command": %q},
			{"key": "theirs", "currentHash": "h4", "source": "project", "command": "make lint"}]}]}`, own, own+"; true"),
		"thread/read":       `{"thread": {"id": "T", "threadSource": "user", "status": {"type": "idle"}}}`,
		"thread/turns/list": `{"data": [{"id": "first", "status": "inProgress"}]}`,
	}
	listener, err := net.Listen("unix", s.path("app.sock"))
	s.check(err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = http.Serve(listener, s) }()
	return s
}

func (s *appServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // It may be closed already.
	for {
		var f codexFrame
		if wsjson.Read(r.Context(), conn, &f) != nil {
			return
		}
		s.mu.Lock()
		s.conn = conn
		s.called[f.Method]++
		answer := `"result": {}`
		if result, ok := s.results[f.Method]; strings.HasPrefix(result, "{") {
			answer = `"result": ` + result
		} else if ok {
			answer = fmt.Sprintf(`"error": {"code": -32600, "message": %q}`, result)
		}
		if f.ID != nil && f.Method != "" {
			_ = conn.Write(r.Context(), websocket.MessageText, fmt.Appendf(nil, `{"id": %s, %s}`, f.ID, answer))
		}
		s.mu.Unlock()
		if strings.HasPrefix(f.Method, "turn/") {
			s.inputs <- f
		} else if f.Method == "" {
			s.responses <- fmt.Sprintf("%s %s", f.ID, f.Result)
		}
	}
}

func (s *appServer) answer(method, result string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results[method] = result
}

func (s *appServer) calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.called[method]
}

func (s *appServer) awaitCalls(method string, n int) {
	s.t.Helper()
	testkit.Eventually(s.t, fmt.Sprint(method, " is called ", n, " times"), func() bool { return s.calls(method) >= n })
}

func (s *appServer) write(frame string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.check(s.conn.Write(context.Background(), websocket.MessageText, []byte(frame)))
}

// tell sends news of thread T.
func (s *appServer) tell(method, fields string) {
	s.write(fmt.Sprintf(`{"method": %q, "params": {"threadId": "T", %s}}`, method, fields))
}

func (s *appServer) announce(id, fields string) {
	s.tell("thread/started", fmt.Sprintf(`"thread": {"id": %q, "status": {"type": "idle"}, %s}`, id, fields))
}

func (s *appServer) status(kind, flags string) {
	s.tell("thread/status/changed", fmt.Sprintf(`"status": {"type": %q, "activeFlags": [%s]}`, kind, flags))
}

// begin plays a start up to the middle of the first turn.
func (s *appServer) begin(args ...string) []string {
	argv := s.start(append(args, firstPrompt)...)
	s.do("$ST_BIN hook codex-session-start </dev/null")
	listed := s.calls("thread/turns/list")
	if argv[0] != "resume" {
		s.announce("T", `"threadSource": "user"`)
	}
	s.status("active", "")
	s.announce("title", `"ephemeral": true, "threadSource": "thread_title"`)
	s.awaitCalls("thread/turns/list", listed+1)
	s.awaitState(bus.HarnessActive, bus.AskNone)
	return argv
}

func (s *appServer) endTurn(status string) {
	s.status("idle", "")
	s.tell("turn/completed", fmt.Sprintf(`"turn": {"id": "first", "status": %q}`, status))
}

func (s *appServer) failTurn(info string) {
	s.status("systemError", "")
	s.tell("turn/completed", fmt.Sprintf(
		`"turn": {"id": "first", "status": "failed", "error": {"message": "No to %s", "codexErrorInfo": %s}}`, apiKey, info))
}

// expect requires that the next input is this notice, sent by this method.
func (s *appServer) expect(method string, name bus.Name) codexFrame {
	s.t.Helper()
	select {
	case f := <-s.inputs:
		if f.Method != method || !strings.Contains(f.Params.Input[0].Text, name.ID()) {
			s.t.Fatalf("got %+v, want %s of %s", f, method, name)
		}
		return f
	case <-time.After(testkit.Patience):
		s.t.Fatalf("no %s of %s", method, name)
		return codexFrame{}
	}
}

func (s *appServer) take(f codexFrame) {
	s.tell("item/completed", fmt.Sprintf(`"item": {"type": "userMessage", "clientId": %q}`, f.Params.ClientUserMessageID))
}
