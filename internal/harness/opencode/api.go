package opencode

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	loopback = "127.0.0.1"
	username = "opencode"

	callLimit = time.Minute
	// A request that comes while OpenCode is starting may never be answered.
	probeLimit = 2 * time.Second
	// maxEventBytes is far above an event that carries a pasted image.
	maxEventBytes = 256 << 20
)

type (
	sessionID string
	messageID string
)

type session struct {
	Parent sessionID `json:"parentID"`
	Agent  string    `json:"agent"`
	Model  struct {
		Provider string `json:"providerID"`
		ID       string `json:"id"`
		Variant  string `json:"variant"`
	} `json:"model"`
}

type model struct {
	Provider string `json:"providerID"`
	ID       string `json:"modelID"`
	Variant  string `json:"variant,omitempty"`
}

type message struct {
	ID   messageID `json:"id"`
	Role string    `json:"role"`
	Time struct {
		Created   int64 `json:"created"`
		Completed int64 `json:"completed"`
	} `json:"time"`
	// A person's message has these.
	Agent string `json:"agent"`
	Model model  `json:"model"`
	// An assistant's has these. Parent is the latest message that it was shown.
	Parent  messageID `json:"parentID"`
	Finish  string    `json:"finish"`
	ModelID string    `json:"modelID"`
	Cost    float64   `json:"cost"`
	Error   *failure  `json:"error"`
	Tokens  struct {
		Input, Output, Reasoning float64
		Cache                    struct{ Read, Write float64 }
	} `json:"tokens"`
}

type storedMessage struct {
	Info message `json:"info"`
}

type failure struct {
	Name string `json:"name"`
	Data struct {
		Message string `json:"message"`
		Status  int    `json:"statusCode"`
	} `json:"data"`
}

type status struct {
	Type string `json:"type"`
	// A retry has the reason, and its time in Unix milliseconds.
	Message string `json:"message"`
	Next    int64  `json:"next"`
}

type prompt struct {
	ID      messageID `json:"messageID,omitempty"`
	Agent   string    `json:"agent,omitempty"`
	Model   model     `json:"model,omitzero"`
	Variant string    `json:"variant,omitempty"`
	Parts   []part    `json:"parts"`
}

type part struct {
	ID   string `json:"id,omitempty"`
	Type string `json:"type"`
	Text string `json:"text"`
}

type event struct {
	Type       string          `json:"type"`
	Properties json.RawMessage `json:"properties"`
}

var (
	errNotFound = errors.New("not found")
	errOpenPort = errors.New("cannot leave OpenCode running: its port answers without the password")
)

// api is OpenCode's server. No proxy setting applies to it.
type api struct {
	origin, password string
	client           *http.Client
}

func newAPI(address, password string) api {
	return api{"http://" + address, password, &http.Client{
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// probe succeeds once the server is up and refuses a caller with no password.
func (a api) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.origin+"/global/health", nil)
	if err != nil {
		return err
	}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return nil
	case http.StatusOK:
		return errOpenPort
	}
	return errors.New(response.Status)
}

func (a api) open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.origin+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(username, a.password)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach OpenCode: %w", err)
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	why, _ := io.ReadAll(io.LimitReader(response.Body, 500))
	if err = fmt.Errorf("%s: %s", response.Status, why); response.StatusCode == http.StatusNotFound {
		err = errNotFound
	}
	return nil, fmt.Errorf("cannot %s %s in OpenCode: %w", method, path, err)
}

func get[T any](ctx context.Context, a api, path string) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	body, err := a.open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return value, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&value); err != nil {
		return value, fmt.Errorf("cannot read %s from OpenCode: %w", path, err)
	}
	return value, nil
}

func (s sessionID) path() string { return "/session/" + string(s) }

// prompt adds a message to a session. With the same ID again, it replaces that
// message instead, and starts a turn only if none has answered it.
func (a api) prompt(ctx context.Context, to target, id messageID, text string) error {
	p := prompt{ID: id, Agent: to.agent, Model: to.model, Variant: to.model.Variant, Parts: []part{{Type: "text", Text: text}}}
	p.Model.Variant = ""
	if id != "" {
		p.Parts[0].ID = "prt" + string(id[len("msg"):])
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return a.post(ctx, to.session.path()+"/prompt_async", p)
}

func (a api) post(ctx context.Context, path string, value any) error {
	encoded, _ := json.Marshal(value) // Plain data always encodes.
	body, err := a.open(ctx, http.MethodPost, path, encoded)
	if err != nil {
		return err
	}
	return body.Close()
}

// events hands over each event until the stream or handle fails.
func (a api) events(ctx context.Context, handle func(event) error) error {
	stream, err := a.open(ctx, http.MethodGet, "/event", nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		var e event
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok && json.Unmarshal(data, &e) == nil {
			if err := handle(e); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}
