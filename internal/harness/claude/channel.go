package claude

import (
	"encoding/json"

	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/version"
)

// A channel is an MCP server that only sends one notification of Claude Code's
// own. `st2 hook claude-mcp` joins its standard input and output to the driver.

type rpc struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

const greeting = `{"protocolVersion":"2025-06-18","capabilities":{"experimental":{"claude/channel":{}}},` +
	`"serverInfo":{"name":"st2","version":"` + version.Release + `"}}`

func (d *driver) serveChannel(link *harness.Link) {
	for {
		var request rpc
		err := link.Decode(&request)
		d.mu.Lock()
		switch {
		case err != nil && d.channel == link:
			d.channel = nil
		case request.Method == "notifications/initialized":
			d.channel = link
		case request.Method != "" && request.ID != nil:
			_ = link.Encode(respond(request))
		}
		d.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func respond(request rpc) rpc {
	response := rpc{Version: "2.0", ID: request.ID}
	switch request.Method {
	case "initialize":
		response.Result = json.RawMessage(greeting)
	case "ping":
		response.Result = json.RawMessage(`{}`)
	default:
		response.Error = json.RawMessage(`{"code":-32601,"message":"Method not found"}`)
	}
	return response
}

func channelNotice(n delivery.Notice) rpc {
	params, _ := json.Marshal(struct {
		Content string `json:"content"`
	}{harness.NoticeText(n)})
	return rpc{Version: "2.0", Method: "notifications/claude/channel", Params: params}
}
