package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
)

type object = map[string]any

// Tokens is what every reply says that it and its request came to.
const Tokens = 42000

// dialect writes one API's stream: open, then either say or call.
type dialect interface {
	shell(command string) (tool string, input object)
	open(stream)
	say(stream, string)
	call(stream, toolCall)
}

// toolCall holds its arguments as JSON text, as all three APIs send them.
type toolCall struct{ name, arguments string }

func (r Reply) call(api dialect) (toolCall, bool) {
	tool, input := "", object{}
	if r.Shell != "" {
		tool, input = api.shell(r.Shell)
	}
	tool = cmp.Or(r.Tool, tool)
	maps.Copy(input, r.Input)
	arguments, _ := json.Marshal(input)
	return toolCall{tool, string(arguments)}, tool != ""
}

type stream struct {
	w  http.ResponseWriter
	id string
}

func (s stream) event(kind string, body object) {
	body["type"] = kind
	fmt.Fprintf(s.w, "event: %s\n", kind)
	s.data(body)
}

func (s stream) data(body object) {
	text, _ := json.Marshal(body)
	fmt.Fprintf(s.w, "data: %s\n\n", text)
	_ = http.NewResponseController(s.w).Flush()
}

// messages is Anthropic's API, which Claude Code uses.
type messages struct{}

func (messages) shell(command string) (string, object) { return "Bash", object{"command": command} }

func (messages) open(s stream) {
	s.event("message_start", object{"message": object{
		"id": "msg_" + s.id, "type": "message", "role": "assistant", "model": "mock", "content": []object{},
		"usage": object{"input_tokens": 1, "cache_read_input_tokens": Tokens - 2, "output_tokens": 1},
	}})
}

func (m messages) say(s stream, text string) {
	m.block(s, object{"type": "text", "text": ""}, object{"type": "text_delta", "text": text}, "end_turn")
}

func (m messages) call(s stream, c toolCall) {
	m.block(s, object{"type": "tool_use", "id": "toolu_" + s.id, "name": c.name, "input": object{}},
		object{"type": "input_json_delta", "partial_json": c.arguments}, "tool_use")
}

func (messages) block(s stream, block, delta object, stop string) {
	s.event("content_block_start", object{"index": 0, "content_block": block})
	s.event("content_block_delta", object{"index": 0, "delta": delta})
	s.event("content_block_stop", object{"index": 0})
	s.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": 1}})
	s.event("message_stop", object{})
}

// responses is the OpenAI API that Codex uses.
type responses struct{}

func (responses) shell(command string) (string, object) {
	return "exec_command", object{"cmd": command}
}

func (responses) open(s stream) {
	s.event("response.created", object{"response": object{"id": "resp_" + s.id}})
}

func (r responses) say(s stream, text string) {
	r.item(s, object{
		"type": "message", "id": "msg_" + s.id, "role": "assistant",
		"content": []object{{"type": "output_text", "text": text}},
	})
}

func (r responses) call(s stream, c toolCall) {
	r.item(s, object{"type": "function_call", "call_id": "call_" + s.id, "name": c.name, "arguments": c.arguments})
}

func (responses) item(s stream, item object) {
	s.event("response.output_item.done", object{"item": item})
	s.event("response.completed", object{"response": object{
		"id": "resp_" + s.id, "usage": object{"input_tokens": Tokens - 1, "output_tokens": 1, "total_tokens": Tokens},
	}})
}

// completions is the OpenAI API that pi, OMP and OpenCode use.
type completions struct{}

func (completions) shell(command string) (string, object) { return "bash", object{"command": command} }

func (c completions) open(s stream) { c.chunk(s, object{"role": "assistant"}, nil) }

func (c completions) say(s stream, text string) { c.finish(s, object{"content": text}, "stop") }

func (c completions) call(s stream, call toolCall) {
	c.finish(s, object{"tool_calls": []object{{
		"index": 0, "id": "call_" + s.id, "type": "function",
		"function": object{"name": call.name, "arguments": call.arguments},
	}}}, "tool_calls")
}

func (c completions) finish(s stream, delta object, reason string) {
	c.chunk(s, delta, nil)
	c.chunk(s, object{}, &reason)
	fmt.Fprint(s.w, "data: [DONE]\n\n")
}

func (completions) chunk(s stream, delta object, reason *string) {
	body := object{
		"id": "chatcmpl-" + s.id, "object": "chat.completion.chunk", "model": "mock",
		"choices": []object{{"index": 0, "delta": delta, "finish_reason": reason}},
	}
	if reason != nil {
		body["usage"] = object{"prompt_tokens": Tokens - 1, "completion_tokens": 1, "total_tokens": Tokens}
	}
	s.data(body)
}
