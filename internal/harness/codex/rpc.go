package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/st2/st2/internal/sys/version"
)

const (
	callLimit = 30 * time.Second
	// maxFrameBytes is far above a page of items with their tool output.
	maxFrameBytes = 256 << 20
	// newsBacklog notifications wait for the watcher. Then reading pauses.
	newsBacklog = 1024
)

// frame is one JSON-RPC message, of any kind.
type frame struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method method          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *refusal        `json:"error,omitempty"`
}

// refusal is the server's answer that it did nothing.
type refusal struct {
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

var errDisconnected = errors.New("the connection was lost")

// client is one connection to the app server.
type client struct {
	conn *websocket.Conn
	// news has the notifications and the server's requests in order. It is closed after lost.
	news chan frame
	lost chan struct{}

	mu      sync.Mutex
	calls   int
	waiting map[string]chan frame
}

// dial connects and greets. The connection lasts until ctx ends or it is closed.
func dial(ctx context.Context, socket string) (*client, error) {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	conn, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: transport, Timeout: callLimit},
	})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxFrameBytes)
	c := &client{conn: conn, news: make(chan frame, newsBacklog), lost: make(chan struct{}), waiting: map[string]chan frame{}}
	go c.read(ctx)

	var hello greeting
	hello.Client.Name, hello.Client.Version = "st2", version.Release
	// These come with every token or line of output.
	hello.Capabilities.Unwanted = []string{
		"item/agentMessage/delta", "item/plan/delta", "item/commandExecution/outputDelta",
		"item/fileChange/outputDelta", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta", "turn/diff/updated",
	}
	if err = c.call(ctx, initialize, hello, nil); err == nil {
		err = wsjson.Write(ctx, conn, frame{Method: initialized})
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *client) close() { _ = c.conn.CloseNow() }

func (c *client) read(ctx context.Context) {
	defer close(c.news)
	defer close(c.lost)
	for {
		var f frame
		if wsjson.Read(ctx, c.conn, &f) != nil {
			return
		}
		switch f.Method {
		case "":
			c.mu.Lock()
			if answer, ok := c.waiting[string(f.ID)]; ok {
				delete(c.waiting, string(f.ID))
				answer <- f
			}
			c.mu.Unlock()
		default:
			select {
			case c.news <- f:
			case <-ctx.Done():
			}
		}
	}
}

// call makes a request. result may be nil.
func (c *client) call(ctx context.Context, m method, params, result any) error {
	answer, err := c.exchange(ctx, m, params)
	if err == nil && answer.Error != nil {
		err = answer.Error
	}
	if err == nil && result != nil {
		err = json.Unmarshal(answer.Result, result)
	}
	if err != nil {
		return fmt.Errorf("cannot call %s in Codex: %w", m, err)
	}
	return nil
}

func (c *client) exchange(ctx context.Context, m method, params any) (frame, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	answer := make(chan frame, 1)
	c.mu.Lock()
	c.calls++
	id := fmt.Sprint(c.calls)
	c.waiting[id] = answer
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}()
	encoded, err := json.Marshal(params)
	if err == nil {
		err = wsjson.Write(ctx, c.conn, frame{ID: json.RawMessage(id), Method: m, Params: encoded})
	}
	if err != nil {
		return frame{}, err
	}
	select {
	case f := <-answer:
		return f, nil
	case <-c.lost:
		return frame{}, errDisconnected
	case <-ctx.Done():
		return frame{}, ctx.Err()
	}
}
