package drivers

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/messages/bus"
)

// openCode plays the server inside OpenCode, whose session is S.
type openCode struct {
	*rig
	prompts chan openCodePrompt
	// posts has the path and body of any other POST to a page.
	posts chan string
	// events takes one only while a driver is listening. An empty one ends the stream.
	events chan string

	mu sync.Mutex
	// password is demanded unless it is empty.
	password string
	pages    map[string]string
}

type openCodePrompt struct {
	Path, MessageID, Agent, Variant string
	Model                           struct{ ModelID string }
	Parts                           []struct{ ID, Text string }
}

func newOpenCode(t *testing.T) *openCode {
	return &openCode{rig: newRig(t, spec.OpenCode), prompts: make(chan openCodePrompt, 100), posts: make(chan string, 100), pages: map[string]string{
		"/global/health": "{}", "/permission": "[]", "/question": "[]", "/session/status": "{}", "/session/S/message": "[]",
		"/session/S":     `{"agent": "plan", "model": {"providerID": "p", "id": "old"}}`,
		"/session/child": `{"parentID": "S"}`,
	}}
}

// launch starts the driver, and returns OpenCode's command line.
func (o *openCode) launch(args ...string) []string {
	argv := o.start(append(args, "--prompt", firstPrompt)...)
	password := o.do(`printf %s "$OPENCODE_SERVER_PASSWORD"`)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.password = password
	return argv
}

func (o *openCode) listen(argv []string) {
	value := func(flag string) string { return argv[slices.Index(argv, flag)+1] }
	if value("--hostname") != "127.0.0.1" {
		o.t.Fatalf("%q is not on loopback", argv)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+value("--port"))
	o.check(err)
	events := make(chan string)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { o.serve(w, r, events) })}
	o.events = events
	o.t.Cleanup(func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
}

func (o *openCode) serve(w http.ResponseWriter, r *http.Request, events chan string) {
	o.mu.Lock()
	page, found := o.pages[r.URL.Path]
	password := o.password
	o.mu.Unlock()
	switch _, given, _ := r.BasicAuth(); {
	case password != "" && given != password:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/event":
		for event := `{"type": "server.connected"}`; event != ""; {
			fmt.Fprintf(w, "data: %s\n\n", event)
			_ = http.NewResponseController(w).Flush()
			select {
			case event = <-events:
			case <-r.Context().Done():
				return
			}
		}
	case strings.HasSuffix(r.URL.Path, "/prompt_async"):
		prompt := openCodePrompt{Path: r.URL.Path}
		_ = json.NewDecoder(r.Body).Decode(&prompt)
		o.prompts <- prompt
		w.WriteHeader(http.StatusNoContent)
	case found && r.Method == http.MethodPost:
		body, _ := io.ReadAll(r.Body)
		o.posts <- r.URL.Path + " " + string(body)
	case found:
		fmt.Fprint(w, page)
	default:
		http.NotFound(w, r)
	}
}

func (o *openCode) page(path, content string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pages[path] = content
}

func (o *openCode) write(event string) {
	o.t.Helper()
	select {
	case o.events <- event:
	case <-time.After(testkit.Patience):
		o.t.Fatal("the driver does not listen")
	}
}

// tell sends an event of session S, unless the fields name another.
func (o *openCode) tell(kind, fields string) {
	o.t.Helper()
	o.write(fmt.Sprintf(`{"type": %q, "properties": {"sessionID": "S", %s}}`, kind, fields))
}

func (o *openCode) status(kind string) {
	o.tell("session.status", fmt.Sprintf(`"status": {"type": %q}`, kind))
}

// begin plays a clean start up to the middle of the first turn.
func (o *openCode) begin() {
	o.listen(o.launch())
	o.tell("message.updated", `"info": {"role": "user", "time": {"created": 1}, "agent": "plan", `+
		`"model": {"providerID": "p", "modelID": "m", "variant": "high"}}`)
	o.status("busy")
	o.awaitState(bus.HarnessActive, bus.AskNone)
}

// expect requires that the next prompt is for session S, and holds text.
func (o *openCode) expect(text string) openCodePrompt {
	o.t.Helper()
	select {
	case p := <-o.prompts:
		o.contains(p.Path+p.Parts[0].Text, "/session/S/", text)
		return p
	case <-time.After(testkit.Patience):
		o.t.Fatalf("no prompt with %s", text)
		return openCodePrompt{}
	}
}

// store keeps a person's message, and answer adds a reply to one.
func (o *openCode) store(id string, created int) {
	o.page("/session/S/message/"+id, fmt.Sprintf(`{"info": {"role": "user", "time": {"created": %d}}}`, created))
}

func (o *openCode) answer(id string) {
	o.page("/session/S/message", fmt.Sprintf(`[{"info": {"role": "assistant", "parentID": %q}}, {"info": {"role": "user"}}]`, id))
}
