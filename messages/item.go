package messages

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// ItemKind says what an item of the operator's inbox is.
type ItemKind string

// The kinds. The first two are requests: a harness waits for their answer.
const (
	PermissionItem ItemKind = "permission"
	QuestionItem   ItemKind = "question"
	FaultItem      ItemKind = "fault"
	MessageItem    ItemKind = "message"
)

// ItemID is the short name by which a person answers an item.
type ItemID string

// Item is one thing that waits for a person, as it is stored.
type Item struct {
	ID      ItemID         `json:"id"`
	Kind    ItemKind       `json:"kind"`
	Agent   spec.AgentID   `json:"agent"`
	Address spec.Address   `json:"address"`
	Host    spec.Host      `json:"host"`
	Task    spec.RuntimeID `json:"task,omitempty"`
	Since   time.Time      `json:"since"`
	// Subject is a message's or a fault's, and Tool the one that a request is about.
	Subject string `json:"subject,omitempty"`
	Tool    string `json:"tool,omitempty"`
	// Detail is the whole command, diff, question, body or account.
	Detail string `json:"detail"`

	// Launch and Serial tell a request from any other. Native means that its harness takes an answer from st2.
	Launch Launch `json:"launch,omitzero"`
	Serial int    `json:"serial,omitempty"`
	Native bool   `json:"native,omitempty"`
	// Message is the name of a message.
	Message MailName `json:"message,omitempty"`
	// Fault and Recovery are a fault's kind, and the command that would help.
	Fault    FaultKind `json:"fault,omitempty"`
	Recovery []string  `json:"recovery,omitempty"`
}

// Launch is one start of a harness: its driver's process, and when it made that start.
type Launch struct {
	Boot  string `json:"boot"`
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
	// At is in Unix nanoseconds.
	At int64 `json:"at"`
}

// IsRequest reports whether a harness waits for the item's answer.
func (i Item) IsRequest() bool { return i.Serial > 0 }

// Seal is a digest of which request an item is, and of all that is shown of it.
type Seal string

// Seal differs if anything does that a person would decide by.
func (i Item) Seal() Seal {
	l := i.Launch
	return Seal(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %d %d %d %d %q%q%q%q%q%q%q %t",
		l.Boot, l.PID, l.Start, l.At, i.Serial, i.Kind, i.Agent, i.Address, i.Host, i.Subject, i.Tool, i.Detail, i.Native))))
}

// ID names the request, so that other text cannot be shown under the same ID.
func (s Seal) ID() ItemID { return ItemID(fmt.Sprintf("%.10s", s)) }

// Decision is what a person does with a request.
type Decision string

// A permission is approved or denied, and a question gets a reply.
const (
	Approve Decision = "approve"
	Deny    Decision = "deny"
	Reply   Decision = "reply"
)

// Answer is a person's, to the one request that has that seal.
type Answer struct {
	Seal     Seal     `json:"seal"`
	Decision Decision `json:"decision"`
	// Text is the reply, or the reason for a denial.
	Text string `json:"text,omitempty"`
}
