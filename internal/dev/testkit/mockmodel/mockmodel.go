// Package mockmodel stands in for a model provider. It speaks enough of the
// Anthropic messages, OpenAI responses and chat completions APIs for a real
// harness to run turns, records what it is asked, and answers as scripted.
package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Request is one turn step that a harness asked for.
type Request struct {
	// Text is every string of the instructions and the conversation, in order.
	Text string
	// Tools names the tools on offer.
	Tools []string
	// Refused is the HTTP status that the request was refused with, or 0.
	Refused int
}

// Reply is what the model answers. The zero value says "ok" and ends the turn.
type Reply struct {
	Text string
	// Shell is a command to run with the harness's shell tool.
	Shell string
	// Tool and Input call any other tool. With Shell, Input adds arguments.
	Tool  string
	Input map[string]any
	// Until keeps the response open until it is closed.
	Until <-chan struct{}
}

type rule struct {
	marker string
	reply  Reply
}

// Server is a mock provider on a loopback port.
type Server struct {
	// URL is the origin, without /v1.
	URL string

	mu       sync.Mutex
	requests []Request
	rules    []rule
	refusal  int
	served   int
}

// New starts a Server that stops when t finishes.
func New(t testing.TB) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(messages{}))
	mux.Handle("POST /v1/responses", s.handler(responses{}))
	mux.Handle("POST /v1/chat/completions", s.handler(completions{}))
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// On gives the replies, one each and in order, to the next requests whose
// text holds marker.
func (s *Server) On(marker string, replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, reply := range replies {
		s.rules = append(s.rules, rule{marker, reply})
	}
}

// Unused counts the scripted replies that no request has taken.
func (s *Server) Unused() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.rules)
}

// Refuse answers every request with an HTTP status, such as 401 or 429, until
// it is called with 0.
func (s *Server) Refuse(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = status
}

// Requests returns the turn steps so far. A request that offers no tools, as
// when a harness wants a title, is answered but is no step.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// take records a request and picks its answer.
func (s *Server) take(r Request) (id string, reply Reply, refusal int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served++
	id, r.Refused = fmt.Sprintf("mock%d", s.served), s.refusal
	// OMP offers all its tools when it asks for a title, or for a guess at the next prompt.
	if len(r.Tools) == 0 || strings.Contains(r.Text, "</title-request>") || strings.Contains(r.Text, "</composer-prediction>") {
		return id, Reply{}, s.refusal
	}
	s.requests = append(s.requests, r)
	i := slices.IndexFunc(s.rules, func(rule rule) bool { return strings.Contains(r.Text, rule.marker) })
	if i >= 0 && s.refusal == 0 {
		reply = s.rules[i].reply
		s.rules = slices.Delete(s.rules, i, i+1)
	}
	return id, reply, s.refusal
}

func (s *Server) handler(api dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := decode(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		id, reply, refusal := s.take(request)
		if refusal != 0 {
			refuse(w, refusal)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		out := stream{w, id}
		api.open(out)
		if reply.Until != nil {
			select {
			case <-reply.Until:
			case <-r.Context().Done():
				return
			}
		}
		if call, ok := reply.call(api); ok {
			api.call(out, call)
		} else if reply.Text != "" {
			api.say(out, reply.Text)
		} else {
			api.say(out, "ok")
		}
	}
}

func decode(body io.Reader) (Request, error) {
	var in struct {
		System, Instructions, Messages, Input json.RawMessage
		Tools                                 []struct {
			Name     string
			Function struct{ Name string }
		}
	}
	data, err := io.ReadAll(body)
	if err == nil {
		err = json.Unmarshal(data, &in)
	}
	var text strings.Builder
	for _, part := range []json.RawMessage{in.System, in.Instructions, in.Messages, in.Input} {
		tokens := json.NewDecoder(strings.NewReader(string(part)))
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			if s, ok := token.(string); ok {
				text.WriteString(s + "\n")
			}
		}
	}
	r := Request{Text: text.String()}
	for _, tool := range in.Tools {
		r.Tools = append(r.Tools, tool.Name+tool.Function.Name)
	}
	return r, err
}

// refuse writes an error that fits all three APIs.
func refuse(w http.ResponseWriter, status int) {
	kind := "api_error"
	switch status {
	case http.StatusUnauthorized:
		kind = "authentication_error"
	case http.StatusTooManyRequests:
		kind = "rate_limit_error"
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": kind, "message": http.StatusText(status)}})
}
