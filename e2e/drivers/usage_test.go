package drivers

import (
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
)

const quarterFull = `{"usedTokens":250,"windowTokens":1000,"usedPercent":25}`

// awaitContext waits for the worker's reading in the roster, as JSON and as text.
func (r *rig) awaitContext(reading, cell string) {
	r.t.Helper()
	testkit.Eventually(r.t, "the context is "+reading, func() bool {
		return strings.Contains(r.Run("st2", "agents", "--id", "worker", "--json"), `"context":`+reading)
	})
	r.contains(r.Run("st2", "agents", "--id", "worker"), "\tctx:"+cell+"\t")
}

func TestClaudeContextIsReadFromTheTranscript(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	replies := `{"type": "assistant", "message": {"usage": {"input_tokens": 9}}}
{"type": "assistant", "message": {"usage": {"input_tokens": 2, "cache_creation_input_tokens": 8, "cache_read_input_tokens": 200, "output_tokens": 40}}}
{"type": "assistant", "isSidechain": true, "message": {"usage": {"input_tokens": 7}}}
{"type": "user", "message": {"content": "Go on."}}
`
	r.submit("Go on.")
	r.Write("transcript", strings.Repeat("x", 1<<20)+"\n"+replies+`{"type": "assis`)
	r.awaitContext(`{"usedTokens":250,"windowTokens":null,"usedPercent":null}`, "250")
	r.Write("transcript", replies+`{"type": "system", "subtype": "compact_boundary"}`+"\n")
	r.awaitContext("null", "-")
}

func TestCodexContextIsThatOfTheLastRequest(t *testing.T) {
	s := newAppServer(t)
	s.begin()
	s.tell("thread/tokenUsage/updated", `"tokenUsage": "of another shape"`)
	s.tell("thread/tokenUsage/updated", `"tokenUsage": {"last": {"totalTokens": 250}, "total": {"totalTokens": 900}, "modelContextWindow": 1000}`)
	s.awaitContext(quarterFull, "25%")
	s.contains(s.Run("st2", "catalog", "graph", "--json"), `"context":`+quarterFull)
}

func TestOpenCodeContextEndsWithACompaction(t *testing.T) {
	o := newOpenCode(t)
	o.begin()
	o.page("/config/providers", `{"providers": [{"id": "p", "models": {"m": {"limit": {"context": 1000}}}}]}`)
	o.tell("message.updated", `"info": {"role": "assistant", "tokens": {"input": 2, "output": 30, "reasoning": 10, "cache": {"read": 200, "write": 8}}}`)
	o.awaitContext(quarterFull, "25%")
	o.tell("session.compacted", `"more": 0`)
	o.awaitContext("null", "-")
}

func TestPiContextEndsWithTheHarness(t *testing.T) {
	forPiAndOMP(t, func(r *rig) {
		r.start(firstPrompt)
		e := r.load()
		e.turn(`, "tokens": 250, "window": 1000`)
		r.awaitContext(quarterFull, "25%")
		_, err := r.stdin.Write([]byte("exit\n"))
		r.check(err)
		r.awaitContext("null", "-")
	})
}
