package codex

import (
	"encoding/json"

	"github.com/st2/st2/internal/harness"
)

// The types here are all that st2 sends to Codex or reads from it. Admission
// walks them, so a field that the driver starts to use is checked too. An
// `only` tag names the arms of a union that matter, where the others are ignored.

type method string

const (
	initialize    method = "initialize"
	initialized   method = "initialized"
	hooksList     method = "hooks/list"
	configRead    method = "config/read"
	threadRead    method = "thread/read"
	threadResume  method = "thread/resume"
	itemsList     method = "thread/items/list"
	turnsList     method = "thread/turns/list"
	turnStart     method = "turn/start"
	turnSteer     method = "turn/steer"
	threadStarted method = "thread/started"
	statusChanged method = "thread/status/changed"
	turnStarted   method = "turn/started"
	turnCompleted method = "turn/completed"
	planUpdated   method = "turn/plan/updated"
	usageUpdated  method = "thread/tokenUsage/updated"
	itemCompleted method = "item/completed"
)

// The schema files that tie methods to payloads.
const (
	requests      = "ClientRequest.json"
	announcements = "ClientNotification.json"
	notifications = "ServerNotification.json"
)

// use is one method. The schema does not tie results to methods, so a result
// that st2 reads is named by its file.
type use struct {
	method     method
	file       string
	params     any
	resultFile string
	result     any
}

func uses() []use {
	return []use{
		{initialize, requests, greeting{}, "", nil},
		{initialized, announcements, none{}, "", nil},
		{hooksList, requests, hooksQuery{}, "v2/HooksListResponse.json", hooksPage{}},
		{configRead, requests, configQuery{}, "v2/ConfigReadResponse.json", configPage{}},
		{threadRead, requests, threadRef{}, "v2/ThreadReadResponse.json", threadNews{}},
		{threadResume, requests, subscription{}, "", nil},
		{itemsList, requests, itemsQuery{}, "v2/ThreadItemsListResponse.json", itemsPage{}},
		{turnsList, requests, latest{}, "v2/ThreadTurnsListResponse.json", turnsPage{}},
		{turnStart, requests, turnInput{}, "", nil},
		{turnSteer, requests, steering{}, "", nil},
		{threadStarted, notifications, threadNews{}, "", nil},
		{statusChanged, notifications, statusNews{}, "", nil},
		{turnStarted, notifications, turnNews{}, "", nil},
		{turnCompleted, notifications, turnNews{}, "", nil},
		{planUpdated, notifications, planNews{}, "", nil},
		{itemCompleted, notifications, itemNews{}, "", nil},
	}
}

type (
	threadID string
	turnID   string
	none     struct{}
)

type greeting struct {
	Client struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"clientInfo"`
	Capabilities struct {
		Unwanted []string `json:"optOutNotificationMethods"`
	} `json:"capabilities"`
}

type configQuery struct {
	Folder string `json:"cwd"`
}

type configPage struct {
	Config map[string]any `json:"config"`
}

type hooksQuery struct {
	Folders []string `json:"cwds"`
}

type hooksPage struct {
	Data []struct {
		Hooks []listedHook `json:"hooks" only:"command"`
	} `json:"data"`
}

type listedHook struct {
	Key     string `json:"key"`
	Hash    string `json:"currentHash"`
	Command string `json:"command"`
	Source  string `json:"source" only:"sessionFlags"`
}

type threadRef struct {
	Thread threadID `json:"threadId"`
}

type subscription struct {
	threadRef
	ExcludeTurns bool `json:"excludeTurns"`
}

type latest struct {
	threadRef
	Limit int    `json:"limit"`
	Order string `json:"sortDirection" only:"desc"`
}

type itemsQuery struct {
	latest
	Cursor string `json:"cursor,omitempty" only:"string"`
}

type itemsPage struct {
	Data []struct {
		Item item `json:"item" only:"userMessage"`
	} `json:"data"`
	Next string `json:"nextCursor"`
}

type turnsPage struct {
	Data []turn `json:"data"`
}

type turnInput struct {
	threadRef
	ClientID string      `json:"clientUserMessageId"`
	Input    []textInput `json:"input" only:"text"`
}

type textInput struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type steering struct {
	turnInput
	Turn turnID `json:"expectedTurnId"`
}

type threadNews struct {
	Thread thread `json:"thread"`
}

type thread struct {
	ID        threadID `json:"id"`
	Parent    threadID `json:"parentThreadId"`
	Source    string   `json:"threadSource"`
	Ephemeral bool     `json:"ephemeral"`
	Status    status   `json:"status"`
}

// conversation tells what a person sees from title makers and subagents.
func (t thread) conversation() bool {
	return !t.Ephemeral && t.Parent == "" && (t.Source == "user" || t.Source == "")
}

type statusNews struct {
	threadRef
	Status status `json:"status"`
}

type status struct {
	Type  string   `json:"type"`
	Flags []string `json:"activeFlags"`
}

const (
	statusActive   = "active"
	statusIdle     = "idle"
	statusError    = "systemError"
	statusUnloaded = "notLoaded"
)

type turnNews struct {
	threadRef
	Turn turn `json:"turn"`
}

type turn struct {
	ID     turnID `json:"id"`
	Status string `json:"status"`
	Error  struct {
		Message string    `json:"message"`
		Info    errorInfo `json:"codexErrorInfo" only:"unauthorized,usageLimitExceeded,rateLimitExceeded,httpConnectionFailed,responseStreamConnectionFailed,responseStreamDisconnected,responseTooManyFailedAttempts"`
	} `json:"error"`
}

// errorInfo is a word, or an object with one key.
type errorInfo struct {
	word         string
	Connection   httpFailure `json:"httpConnectionFailed"`
	Stream       httpFailure `json:"responseStreamConnectionFailed"`
	Disconnected httpFailure `json:"responseStreamDisconnected"`
	Attempts     httpFailure `json:"responseTooManyFailedAttempts"`
}

type httpFailure struct {
	Status int `json:"httpStatusCode"`
}

func (e *errorInfo) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.word) == nil {
		return nil
	}
	type fields errorInfo
	return json.Unmarshal(data, (*fields)(e))
}

func (e errorInfo) kind() harness.FailureKind {
	switch e.word {
	case "unauthorized":
		return harness.LoggedOut
	case "usageLimitExceeded", "rateLimitExceeded", "serverOverloaded", "internalServerError",
		"projectSpendLimitExceeded", "apiKeySpendLimitExceeded", "organizationSpendLimitExceeded":
		return harness.RateLimited
	}
	return harness.KindOfStatus(max(e.Connection.Status, e.Stream.Status, e.Disconnected.Status, e.Attempts.Status))
}

type planNews struct {
	threadRef
	Plan []struct {
		Step   string `json:"step"`
		Status string `json:"status" only:"inProgress,completed"`
	} `json:"plan"`
}

type itemNews struct {
	threadRef
	Item item `json:"item" only:"userMessage,agentMessage,reasoning"`
	// Completed is all that tells this payload from that of item/started.
	Completed int64 `json:"completedAtMs"`
}

type item struct {
	Type     string `json:"type"`
	ClientID string `json:"clientId"`
}
